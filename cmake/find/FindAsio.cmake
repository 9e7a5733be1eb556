# Finds standalone Asio, which ships no CMake package. Defines Asio::Asio and Asio_VERSION.

find_path(Asio_INCLUDE_DIR asio.hpp)
mark_as_advanced(Asio_INCLUDE_DIR)

if(Asio_INCLUDE_DIR)
    block(PROPAGATE Asio_VERSION)
        file(STRINGS ${Asio_INCLUDE_DIR}/asio/version.hpp line REGEX "^#define ASIO_VERSION ")
        string(REGEX MATCH "[0-9]+" number "${line}")
        math(EXPR major "${number} / 100000")
        math(EXPR minor "${number} / 100 % 1000")
        math(EXPR patch "${number} % 100")
        set(Asio_VERSION ${major}.${minor}.${patch})
    endblock()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Asio
    REQUIRED_VARS Asio_INCLUDE_DIR
    VERSION_VAR Asio_VERSION
    REASON_FAILURE_MESSAGE "Debian's package is libasio-dev.")

if(Asio_FOUND AND NOT TARGET Asio::Asio)
    add_library(Asio::Asio INTERFACE IMPORTED)
    target_include_directories(Asio::Asio INTERFACE ${Asio_INCLUDE_DIR})
    # Old releases pick their allocator by whether a standard header came before theirs, so one file
    # could free what another allocated in another way.
    target_compile_definitions(Asio::Asio INTERFACE ASIO_HAS_STD_ALIGNED_ALLOC=1)
    # Old releases look for clang's coroutines only where the Coroutines TS kept them.
    if(Asio_VERSION VERSION_LESS 1.25)
        target_compile_definitions(Asio::Asio INTERFACE ASIO_HAS_CO_AWAIT=1)
    endif()
endif()
