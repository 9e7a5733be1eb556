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

# add_peer(<peer> <pkg-config module>...)
# If the peer is installed, suites link it and see BENCH_HAS_<PEER>. If not, every <peer>.cpp is
# left out.
find_package(PkgConfig QUIET)
add_library(act_bench_peers INTERFACE)
set(absent_peers "")
function(add_peer peer)
    string(TOUPPER ${peer} upper)
    if(PKG_CONFIG_FOUND)
        pkg_check_modules(BENCH_${upper} QUIET IMPORTED_TARGET ${ARGN})
    endif()
    if(BENCH_${upper}_FOUND)
        target_link_libraries(act_bench_peers INTERFACE PkgConfig::BENCH_${upper})
        target_compile_definitions(act_bench_peers INTERFACE BENCH_HAS_${upper})
    else()
        message(STATUS "Benchmarks will not race ${peer}: it is not installed")
        set(absent_peers ${absent_peers} ${peer} PARENT_SCOPE)
    endif()
endfunction()

add_peer(asio_uring liburing)
add_peer(libuv libuv)
add_peer(tbb tbb)
add_peer(zeromq libzmq cppzmq)

add_custom_target(benchmarks)

act_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    string(REGEX MATCH "^[^/.]+" suite ${path})
    cmake_path(GET source STEM stem)
    if(suite STREQUAL "harness" OR stem IN_LIST absent_peers)
        continue()
    endif()
    if(NOT TARGET bench_${suite})
        add_executable(bench_${suite})
        act_target_defaults(bench_${suite})
        target_link_libraries(bench_${suite} PRIVATE act::rpc act_bench_harness act_bench_peers)
        add_dependencies(benchmarks bench_${suite})
        # In one unit, contenders would share the compiler's budget for inlining.
        if(CMAKE_BUILD_TYPE STREQUAL "Release")
            set_target_properties(bench_${suite} PROPERTIES UNITY_BUILD OFF)
        endif()
    endif()
    target_sources(bench_${suite} PRIVATE ${source})
endforeach()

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
