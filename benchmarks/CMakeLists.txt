# Each NAME.cpp or folder NAME/ here is a suite, built into benchmarks/bench_NAME. It defines
# bench::make_suite (harness/suite.hpp), and the harness does the rest.

find_package(cxxopts 3.1 QUIET)
find_package(nlohmann_json 3.9 QUIET)
if(NOT cxxopts_FOUND OR NOT nlohmann_json_FOUND)
    message(STATUS "Leaving out the benchmarks: they need cxxopts and nlohmann-json")
    return()
endif()

act_glob_sources(sources harness)
add_library(act_bench_harness STATIC ${sources})
act_target_defaults(act_bench_harness NO_PCH)
target_include_directories(act_bench_harness PUBLIC .)
target_compile_definitions(act_bench_harness PRIVATE CXXOPTS_NO_REGEX)
target_link_libraries(act_bench_harness
    PUBLIC Threads::Threads
    PRIVATE cxxopts::cxxopts fmt::fmt nlohmann_json::nlohmann_json)

include(peers.cmake)
find_package(Nats QUIET)

add_custom_target(benchmarks)

act_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    string(REGEX MATCH "^[^/.]+" suite ${path})
    cmake_path(GET source STEM stem)
    if(suite STREQUAL "nats" AND NOT (TARGET act::nats AND Nats_FOUND))
        continue()
    endif()
    if(suite STREQUAL "grpc" AND NOT (TARGET act::grpc AND TARGET act_peer_grpc))
        continue()
    endif()
    if(suite STREQUAL "harness" OR stem IN_LIST absent_peers)
        continue()
    endif()
    if(NOT TARGET bench_${suite})
        add_executable(bench_${suite})
        act_target_defaults(bench_${suite})
        target_link_libraries(bench_${suite} PRIVATE act::rpc act_bench_harness)
        add_dependencies(benchmarks bench_${suite})
        # In one unit, contenders would share the compiler's budget for inlining.
        if(CMAKE_BUILD_TYPE STREQUAL "Release")
            set_target_properties(bench_${suite} PROPERTIES UNITY_BUILD OFF)
        endif()
    endif()
    target_sources(bench_${suite} PRIVATE ${source})
    if(TARGET act_peer_${stem})
        target_link_libraries(bench_${suite} PRIVATE act_peer_${stem})
    endif()
endforeach()

# These peers' headers bring macros and global names that the rest of a unit should not see.
set_source_files_properties(calls/capnp.cpp calls/grpc.cpp echo/ace.cpp grpc/grpc.cpp PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON)

# Asio on io_uring defines Asio's classes differently. So that the linker cannot mix the two, that
# source is compiled alone, with Asio's global names changed.
set(asio_names asio asio_require_fn asio_prefer_fn asio_query_fn asio_execution_execute_fn
    asio_handler_alloc_helpers asio_handler_cont_helpers asio_handler_invoke_helpers
    asio_detail_posix_thread_function)
list(TRANSFORM asio_names REPLACE ".+" "\\0=uring_\\0")
set_source_files_properties(files/asio_uring.cpp PROPERTIES
    COMPILE_DEFINITIONS "ASIO_HAS_IO_URING;ASIO_DISABLE_EPOLL;${asio_names}"
    SKIP_PRECOMPILE_HEADERS ON
    SKIP_UNITY_BUILD_INCLUSION ON)

# The channel suite uses the samples' codecs, and starts its server as the tests do.
target_include_directories(bench_channel PRIVATE ../samples ../test)
target_sources(bench_channel PRIVATE ../test/support/child_process.cpp ../test/support/system.cpp)

# This one shares the calls suite's sides and gRPC contender, and starts h2load.
if(TARGET bench_grpc)
    target_link_libraries(bench_grpc PRIVATE act::grpc)
    target_include_directories(bench_grpc PRIVATE ../test)
    target_sources(bench_grpc PRIVATE calls/asio_sides.cpp calls/grpc.cpp calls/tls_contexts.cpp
        ../test/support/child_process.cpp ../test/support/system.cpp)
endif()

# These start a NATS server as the tests do.
foreach(suite IN ITEMS bench_nats bench_overload)
    if(TARGET ${suite} AND TARGET act::nats)
        target_link_libraries(${suite} PRIVATE act::nats)
        target_compile_definitions(${suite} PRIVATE BENCH_HAS_NATS)
        target_include_directories(${suite} PRIVATE ../test)
        target_sources(${suite} PRIVATE ../test/support/child_process.cpp ../test/support/system.cpp)
    endif()
endforeach()
if(TARGET bench_nats)
    target_link_libraries(bench_nats PRIVATE PkgConfig::Nats)
endif()

# Each kind of server answers a burst, and one is overloaded. No figure can fail this test.
if(ACT_BUILD_TESTS)
    add_test(NAME bench_overload COMMAND bench_overload --quick
        --filter "capacity/act on the pool,capacity/act coroutine,capacity/act NATS by ticket"
        --filter "capacity/gRPC,capacity/thread per call,load-2x/act at once")
    set_tests_properties(bench_overload PROPERTIES TIMEOUT 300)
endif()
