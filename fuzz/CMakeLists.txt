act_glob_sources(sources targets)
add_library(act_fuzz_targets OBJECT ${sources})
act_target_defaults(act_fuzz_targets)
target_include_directories(act_fuzz_targets PRIVATE . ${PROJECT_SOURCE_DIR}/samples)
target_link_libraries(act_fuzz_targets PUBLIC act::rpc)

add_executable(fuzz_replay replay.cpp)
act_target_defaults(fuzz_replay)
target_link_libraries(fuzz_replay PRIVATE act_fuzz_targets)
add_test(NAME fuzz_replay COMMAND fuzz_replay ${CMAKE_CURRENT_SOURCE_DIR}/corpus)
set_tests_properties(fuzz_replay PROPERTIES TIMEOUT 300)

# libFuzzer is of use only where all the code is instrumented for it, as the fuzz preset does.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    add_executable(fuzzer fuzzer.cpp)
    act_target_defaults(fuzzer)
    target_link_libraries(fuzzer PRIVATE act_fuzz_targets)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
