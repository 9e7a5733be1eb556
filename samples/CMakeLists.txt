# Each NAME.cpp or folder NAME/ here is a program, built into samples/NAME.

find_package(cxxopts 3 REQUIRED)

act_glob_sources(sources support)
add_library(act_sample_support STATIC ${sources})
act_target_defaults(act_sample_support)
target_include_directories(act_sample_support PUBLIC .)
target_compile_definitions(act_sample_support PRIVATE CXXOPTS_NO_REGEX)
target_link_libraries(act_sample_support PUBLIC act::rpc PRIVATE cxxopts::cxxopts)

add_custom_target(samples)

act_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    string(REGEX MATCH "^[^/.]+" name ${path})
    if(name STREQUAL "support")
        continue()
    endif()
    if(NOT TARGET ${name})
        add_executable(${name})
        act_target_defaults(${name})
        target_link_libraries(${name} PRIVATE act_sample_support)
        add_dependencies(samples ${name})
    endif()
    target_sources(${name} PRIVATE ${source})
endforeach()

find_package(PkgConfig REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
target_link_libraries(cookie_server PRIVATE PkgConfig::HTTPLIB)
