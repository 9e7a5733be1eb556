# Finds Boost's headers, which are all that Boost.Asio needs. Defines BoostAsio::BoostAsio and
# BoostAsio_VERSION, which is the version of Boost.

block()
    # A project that has already found Boost must get the same one here.
    set(hints ${Boost_INCLUDE_DIRS} ${Boost_INCLUDE_DIR} ${Boost_ROOT} ${BOOST_ROOT})
    find_path(BoostAsio_INCLUDE_DIR boost/asio.hpp HINTS ${hints} PATH_SUFFIXES include)
endblock()
mark_as_advanced(BoostAsio_INCLUDE_DIR)

if(BoostAsio_INCLUDE_DIR)
    block(PROPAGATE BoostAsio_VERSION)
        file(STRINGS ${BoostAsio_INCLUDE_DIR}/boost/version.hpp line REGEX "^#define BOOST_VERSION ")
        string(REGEX MATCH "[0-9]+" number "${line}")
        math(EXPR major "${number} / 100000")
        math(EXPR minor "${number} / 100 % 1000")
        math(EXPR patch "${number} % 100")
        set(BoostAsio_VERSION ${major}.${minor}.${patch})
    endblock()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(BoostAsio
    REQUIRED_VARS BoostAsio_INCLUDE_DIR
    VERSION_VAR BoostAsio_VERSION)

if(BoostAsio_FOUND AND NOT TARGET BoostAsio::BoostAsio)
    add_library(BoostAsio::BoostAsio INTERFACE IMPORTED)
    target_include_directories(BoostAsio::BoostAsio INTERFACE ${BoostAsio_INCLUDE_DIR})
    target_compile_definitions(BoostAsio::BoostAsio INTERFACE ACT_USE_BOOST_ASIO)
endif()
