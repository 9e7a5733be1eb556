# What the package tests share. CMakeLists.txt here gives the variables.

cmake_minimum_required(VERSION 3.25)
include(${SETTINGS})

file(REMOVE_RECURSE ${WORK_DIR})
file(MAKE_DIRECTORY ${WORK_DIR})

set(configure ${CMAKE_COMMAND} -G ${GENERATOR} -C ${SETTINGS})

function(run)
    execute_process(COMMAND ${ARGV} WORKING_DIRECTORY ${WORK_DIR} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# output_of(<variable> <command>...)
function(output_of variable)
    execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${WORK_DIR} COMMAND_ERROR_IS_FATAL ANY
        OUTPUT_VARIABLE ${variable} OUTPUT_STRIP_TRAILING_WHITESPACE)
    return(PROPAGATE ${variable})
endfunction()

# Installs in one place and moves to `prefix`: nothing may depend on where it was installed.
function(install_and_move build)
    run(${CMAKE_COMMAND} --install ${build} --prefix ${WORK_DIR}/staged)
    file(RENAME ${WORK_DIR}/staged ${WORK_DIR}/prefix)
endfunction()

# Sets `package` to the file that CPack makes.
function(make_package generator pattern)
    run(${CMAKE_CPACK_COMMAND} --config ${ACT_BINARY_DIR}/CPackConfig.cmake -G ${generator} -B .)
    file(GLOB package ${WORK_DIR}/${pattern})
    return(PROPAGATE package)
endfunction()

# use_with_cmake(<project> <option>...)
function(use_with_cmake project)
    file(REMOVE_RECURSE ${WORK_DIR}/build)
    run(${configure} -S ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${project} -B build ${ARGN})
    run(${CMAKE_COMMAND} --build build --parallel 2)
    run(build/consumer)
endfunction()

function(use_with_pkg_config prefix)
    file(GLOB_RECURSE file ${prefix}/act.pc)
    cmake_path(GET file PARENT_PATH search)
    string(REPLACE ":" ";" dependencies "$ENV{CMAKE_PREFIX_PATH}")
    list(APPEND dependencies ${CMAKE_PREFIX_PATH})
    list(TRANSFORM dependencies APPEND /lib/pkgconfig)
    list(APPEND search ${dependencies})
    list(JOIN search ":" search)
    set(ENV{PKG_CONFIG_PATH} ${search})

    set(modules act-sim)
    set(definitions -DUSE_SIM)
    if(HAS_NATS)
        list(APPEND modules act-nats)
        list(APPEND definitions -DUSE_NATS)
    endif()
    if(HAS_GRPC)
        list(APPEND modules act-grpc)
        list(APPEND definitions -DUSE_GRPC)
    endif()
    output_of(flags pkg-config --cflags --libs ${modules})
    separate_arguments(flags UNIX_COMMAND ${flags})
    list(TRANSFORM flags REPLACE "^-L(.+)" "-L\\1;-Wl,-rpath,\\1")
    run(${CMAKE_CXX_COMPILER} -std=c++20 ${definitions} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/main.cpp
        ${flags} -o from_pkg_config)
    run(./from_pkg_config)
endfunction()
