# The libraries that act races. A suite links a peer, and sees BENCH_HAS_<PEER>, only if it has a
# source <peer>.cpp. Where the peer is not installed, those sources are left out.

find_package(PkgConfig QUIET)
set(absent_peers "")

# add_peer(<peer> <pkg-config module>... [LIBRARIES <library>...] [TOOLS <program>...])
# Makes the target act_peer_<peer>, and sets BENCH_<program> to the path of each tool.
function(add_peer peer)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES;TOOLS")
    string(TOUPPER ${peer} upper)
    if(PKG_CONFIG_FOUND)
        pkg_check_modules(BENCH_${upper} QUIET IMPORTED_TARGET ${arg_UNPARSED_ARGUMENTS})
    endif()
    set(found ${BENCH_${upper}_FOUND})
    set(libraries PkgConfig::BENCH_${upper})
    foreach(library IN LISTS arg_LIBRARIES)
        find_library(BENCH_lib${library} ${library})
        list(APPEND libraries ${BENCH_lib${library}})
        if(NOT BENCH_lib${library})
            set(found FALSE)
        endif()
    endforeach()
    foreach(tool IN LISTS arg_TOOLS)
        find_program(BENCH_${tool} ${tool})
        if(NOT BENCH_${tool})
            set(found FALSE)
        endif()
    endforeach()
    if(found)
        add_library(act_peer_${peer} INTERFACE)
        target_link_libraries(act_peer_${peer} INTERFACE ${libraries})
        target_compile_definitions(act_peer_${peer} INTERFACE BENCH_HAS_${upper})
    else()
        message(STATUS "Benchmarks will not race ${peer}: it is not installed")
        set(absent_peers ${absent_peers} ${peer} PARENT_SCOPE)
    endif()
endfunction()

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

# generate_stubs(<peer> <schema> SOURCES <file>... COMMAND <argument>...)
# It runs while configuring, so that clang-tidy finds the headers in a tree that is never built.
# The stubs are compiled apart, with none of the project's warnings and checks.
function(generate_stubs peer schema)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;COMMAND")
    if(NOT TARGET act_peer_${peer})
        return()
    endif()
    cmake_path(ABSOLUTE_PATH schema)
    list(TRANSFORM arg_SOURCES PREPEND ${generated}/)
    list(GET arg_SOURCES 0 first)
    list(GET arg_COMMAND 0 tool)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
    if(${schema} IS_NEWER_THAN ${first} OR ${tool} IS_NEWER_THAN ${first})
        cmake_path(GET schema PARENT_PATH folder)
        cmake_path(GET schema FILENAME name)
        file(MAKE_DIRECTORY ${generated})
        # capnp warns if PWD is not its working folder.
        execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=PWD ${arg_COMMAND} ${name}
            WORKING_DIRECTORY ${folder} COMMAND_ERROR_IS_FATAL ANY)
    endif()

    get_target_property(libraries act_peer_${peer} INTERFACE_LINK_LIBRARIES)
    add_library(act_stubs_${peer} STATIC EXCLUDE_FROM_ALL ${arg_SOURCES})
    set_target_properties(act_stubs_${peer} PROPERTIES
        COMPILE_WARNING_AS_ERROR OFF CXX_SCAN_FOR_MODULES OFF EXPORT_COMPILE_COMMANDS OFF)
    target_compile_features(act_stubs_${peer} PRIVATE cxx_std_17)
    target_include_directories(act_stubs_${peer} SYSTEM PUBLIC ${generated})
    target_link_libraries(act_stubs_${peer} PRIVATE ${libraries})
    target_link_libraries(act_peer_${peer} INTERFACE act_stubs_${peer})
endfunction()

add_peer(ace ACE)
add_peer(asio_uring liburing)
add_peer(capnp capnp-rpc TOOLS capnp capnpc-c++)
# Through pkg-config, gRPC's many dependencies would add ten seconds to configuring.
add_peer(grpc protobuf LIBRARIES grpc++ grpc gpr absl_synchronization TOOLS protoc grpc_cpp_plugin)
add_peer(libuv libuv)
add_peer(tbb tbb)
add_peer(zeromq libzmq cppzmq)

generate_stubs(capnp calls/echo.capnp
    SOURCES echo.capnp.c++
    COMMAND ${BENCH_capnp} compile --output=${BENCH_capnpc-c++}:${generated})
generate_stubs(grpc calls/echo.proto
    SOURCES echo.pb.cc echo.grpc.pb.cc
    COMMAND ${BENCH_protoc} --cpp_out=${generated} --grpc_out=${generated}
            --plugin=protoc-gen-grpc=${BENCH_grpc_cpp_plugin})
