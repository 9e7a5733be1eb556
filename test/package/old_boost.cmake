# A Boost that is too old is refused while configuring, and the message says what to do.

include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

file(WRITE ${WORK_DIR}/old/boost/version.hpp "#define BOOST_VERSION 107400\n")
execute_process(
    COMMAND ${configure} -S ${ACT_SOURCE_DIR} -B ${WORK_DIR}/build
        -DACT_USE_BOOST_ASIO=ON -DBoostAsio_INCLUDE_DIR=${WORK_DIR}/old
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE output)
string(REGEX REPLACE "[ \n]+" " " output "${output}")
if(status EQUAL 0 OR NOT output MATCHES "or later, but .* has Boost 1.74.0. Name the prefix")
    message(FATAL_ERROR "Boost 1.74 was not refused clearly: ${output}")
endif()
