# Finds msgpack-cxx, whose own CMake package changes its name between releases and asks for Boost.
# Defines MsgpackCxx::MsgpackCxx.

find_path(MsgpackCxx_INCLUDE_DIR msgpack.hpp)
mark_as_advanced(MsgpackCxx_INCLUDE_DIR)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(MsgpackCxx
    REQUIRED_VARS MsgpackCxx_INCLUDE_DIR
    REASON_FAILURE_MESSAGE "Debian's package is libmsgpack-cxx-dev.")

if(MsgpackCxx_FOUND AND NOT TARGET MsgpackCxx::MsgpackCxx)
    add_library(MsgpackCxx::MsgpackCxx INTERFACE IMPORTED)
    target_include_directories(MsgpackCxx::MsgpackCxx INTERFACE ${MsgpackCxx_INCLUDE_DIR})
    target_compile_definitions(MsgpackCxx::MsgpackCxx INTERFACE MSGPACK_NO_BOOST)
endif()
