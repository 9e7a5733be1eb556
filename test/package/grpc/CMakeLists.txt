cmake_minimum_required(VERSION 3.25)
project(uses_act_for_grpc LANGUAGES CXX)

find_package(act 0.3 REQUIRED COMPONENTS grpc)

add_executable(consumer main.cpp)
act_add_protos(consumer protos/shop/prices.proto IMPORT_DIRS protos)
