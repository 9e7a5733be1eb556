# Each KIND.cmake here is a test that builds and runs an outside project.

# Outside projects get this build's compiler and dependencies, and nothing else from it.
file(CONFIGURE OUTPUT settings.cmake CONTENT [[
set(CMAKE_CXX_COMPILER "@CMAKE_CXX_COMPILER@" CACHE FILEPATH "")
set(CMAKE_PREFIX_PATH "@CMAKE_PREFIX_PATH@" CACHE STRING "")
set(ON_BOOST "@ACT_USE_BOOST_ASIO@" CACHE BOOL "")
]] @ONLY)

function(act_add_package_test kind)
    add_test(NAME package_${kind} COMMAND ${CMAKE_COMMAND}
        -DACT_SOURCE_DIR=${PROJECT_SOURCE_DIR}
        -DACT_BINARY_DIR=${PROJECT_BINARY_DIR}
        -DWORK_DIR=${CMAKE_CURRENT_BINARY_DIR}/${kind}
        -DGENERATOR=${CMAKE_GENERATOR}
        -DSETTINGS=${CMAKE_CURRENT_BINARY_DIR}/settings.cmake
        -DHAS_NATS=$<TARGET_EXISTS:act-nats>
        -DHAS_GRPC=$<TARGET_EXISTS:act-grpc>
        -DHAS_GREETER=$<TARGET_EXISTS:grpc_greeter>
        -P ${CMAKE_CURRENT_SOURCE_DIR}/${kind}.cmake)
    set_tests_properties(package_${kind} PROPERTIES TIMEOUT 900)
endfunction()

act_add_package_test(fetched)
act_add_package_test(old_boost)
if(ACT_INSTALL)
    act_add_package_test(installed)
endif()
if("TGZ" IN_LIST act_package_generators)
    act_add_package_test(archive)
endif()
if("DEB" IN_LIST act_package_generators)
    act_add_package_test(deb)
endif()

# Never built: it gives clang-tidy and editors the program's compile command.
add_library(act_package_main OBJECT EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(act_package_main PRIVATE act::rpc)
