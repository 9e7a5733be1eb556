cmake_minimum_required(VERSION 3.25)
project(uses_installed_act LANGUAGES CXX)

find_package(act 0.1 REQUIRED)

add_executable(consumer ../main.cpp)
target_link_libraries(consumer PRIVATE act::act act::rpc act::sim)
target_compile_definitions(consumer PRIVATE USE_SIM)

if(USE_NATS)
    find_package(act 0.1 REQUIRED COMPONENTS nats)
    target_link_libraries(consumer PRIVATE act::nats)
    target_compile_definitions(consumer PRIVATE USE_NATS)
endif()

if(USE_GRPC)
    find_package(act 0.1 REQUIRED COMPONENTS grpc)
    target_link_libraries(consumer PRIVATE act::grpc)
    target_compile_definitions(consumer PRIVATE USE_GRPC)
endif()
