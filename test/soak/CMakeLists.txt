act_glob_sources(sources .)
add_executable(soak ${sources})
act_target_defaults(soak)
target_link_libraries(soak PRIVATE act_sample_support act_test_support)

# Small, and with no verdict on cost, which the sanitizers and a busy machine would distort.
add_test(NAME soak COMMAND soak --connections 80 --calls 4000 --rounds 2 --ignore-cost)
set_tests_properties(soak PROPERTIES TIMEOUT 300)
