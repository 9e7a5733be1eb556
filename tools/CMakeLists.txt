add_executable(protoc-gen-act protoc-gen-act/main.cpp)
add_executable(act::protoc-gen-act ALIAS protoc-gen-act)
act_target_defaults(protoc-gen-act NO_PCH)
target_link_libraries(protoc-gen-act PRIVATE protobuf::libprotoc protobuf::libprotobuf fmt::fmt)
