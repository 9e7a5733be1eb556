# find_package, after `cmake --install`: with no nats.c, nlohmann-json or protobuf, from a .proto
# to a service, and when something is absent.

include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

install_and_move(${ACT_BINARY_DIR})
set(from_prefix -Dact_ROOT=${WORK_DIR}/prefix)
set(no_nats -DCMAKE_DISABLE_FIND_PACKAGE_Nats=ON -DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON)
set(no_protobuf -DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON -DCMAKE_DISABLE_FIND_PACKAGE_Nghttp2=ON)
use_with_cmake(installed ${from_prefix} ${no_nats} ${no_protobuf} -DUSE_NATS=${HAS_NATS})
if(HAS_GREETER)
    use_with_cmake(grpc ${from_prefix})
endif()

function(expect_refusal text)
    execute_process(
        COMMAND ${configure} --fresh -S ${CMAKE_CURRENT_LIST_DIR}/installed -B ${WORK_DIR}/refused
            ${from_prefix} ${ARGN}
        RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE output)
    string(REGEX REPLACE "[ \n]+" " " output "${output}")
    if(status EQUAL 0 OR NOT output MATCHES "${text}")
        message(FATAL_ERROR "With ${ARGN}, expected \"${text}\" but got: ${output}")
    endif()
endfunction()

if(NOT HAS_NATS)
    expect_refusal("no act::nats: this copy of act was built without nlohmann-json" -DUSE_NATS=ON)
endif()

if(HAS_GRPC)
    expect_refusal("act::grpc was built with, and cannot find: protobuf" -DUSE_GRPC=ON ${no_protobuf})
else()
    expect_refusal("no act::grpc: this copy of act was built without" -DUSE_GRPC=ON)
endif()

if(ON_BOOST)
    file(WRITE ${WORK_DIR}/other/boost/version.hpp "#define BOOST_VERSION 107400\n")
    expect_refusal("cannot find: Boost 1" -DBoostAsio_INCLUDE_DIR=${WORK_DIR}/other)
else()
    file(WRITE ${WORK_DIR}/other/asio/version.hpp "#define ASIO_VERSION 109900\n")
    expect_refusal("cannot find: Asio 1" -DAsio_INCLUDE_DIR=${WORK_DIR}/other)
endif()
