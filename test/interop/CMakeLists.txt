# The gRPC samples, against gRPC's own libraries for Python and C++, and h2load.

# Through its own package, gRPC's many dependencies would add ten seconds to configuring.
set(libraries "")
foreach(name grpc++ grpc gpr absl_synchronization)
    find_library(ACT_INTEROP_lib${name} ${name})
    mark_as_advanced(ACT_INTEROP_lib${name})
    list(APPEND libraries ${ACT_INTEROP_lib${name}})
endforeach()

# Without it, the tests that run it fail.
if(NOT libraries MATCHES "NOTFOUND")
    add_executable(grpc_peer grpc_peer.cpp)
    act_target_defaults(grpc_peer NO_PCH)
    target_link_libraries(grpc_peer PRIVATE act_interop_messages ${libraries})
endif()

# Debian's Python packages are for this interpreter.
set(ACT_INTEROP_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has grpcio and protobuf")
mark_as_advanced(ACT_INTEROP_PYTHON)

set(environment
    ACT_SAMPLES_DIR=${PROJECT_BINARY_DIR}/samples
    GRPC_PEER=${CMAKE_CURRENT_BINARY_DIR}/grpc_peer
    GRPC_PROTO_DIR=${GRPC_PROTO_DIR}
    PROTOC=$<TARGET_FILE:protobuf::protoc>)
add_test(NAME grpc_interop COMMAND ${ACT_INTEROP_PYTHON} -B -m unittest --verbose
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(grpc_interop PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
