cmake_minimum_required(VERSION 3.25)
project(uses_fetched_act LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(act GIT_REPOSITORY ${ACT_URL} GIT_TAG main)
FetchContent_MakeAvailable(act)

if(ACT_BUILD_TESTS OR ACT_BUILD_SAMPLES OR ACT_BUILD_BENCHMARKS OR CMAKE_BUILD_TYPE)
    message(FATAL_ERROR "act must add only its libraries to a parent project")
endif()

add_executable(consumer ../main.cpp)
target_link_libraries(consumer PRIVATE act::act act::rpc)
