# How the project's own targets are compiled. None of this reaches a program that links act.

set(act_dependencies ${act_asio} fmt::fmt OpenSSL::SSL OpenSSL::Crypto Threads::Threads)

# act_target_defaults(<target> [NO_PCH | PCH <owner>])
# Sets the language level and warnings. With ACT_PRECOMPILE_HEADERS the target reuses the header of
# <owner>, act_pch by default; one with its own optimisation flags must say NO_PCH.
function(act_target_defaults target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "NO_PCH" "PCH" "")
    set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
    target_compile_features(${target} PRIVATE cxx_std_20)
    target_compile_definitions(${target} PRIVATE ASIO_NO_DEPRECATED BOOST_ASIO_NO_DEPRECATED)
    target_include_directories(${target} PRIVATE ${act_asio_forwarders})
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wconversion -Wnon-virtual-dtor -Woverloaded-virtual
        -Wimplicit-fallthrough
        # In a unity build GCC takes every source for a header, where this warning makes sense.
        $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

    # A precompiled header serves only code with its own relocation model, and CMake would give
    # libraries and programs different ones.
    if(ACT_PRECOMPILE_HEADERS AND (BUILD_SHARED_LIBS OR CMAKE_POSITION_INDEPENDENT_CODE))
        target_compile_options(${target} PRIVATE -fPIC)
    endif()

    if(ACT_PRECOMPILE_HEADERS AND NOT arg_NO_PCH)
        if(NOT arg_PCH)
            set(arg_PCH act_pch)
        endif()
        # The header is valid only under the definitions that it was compiled with.
        get_target_property(libraries ${arg_PCH} LINK_LIBRARIES)
        set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libraries})
        target_precompile_headers(${target} REUSE_FROM ${arg_PCH})
    endif()
endfunction()

# CMake wants a source in every library.
set(act_empty_source ${PROJECT_BINARY_DIR}/empty.cpp)
file(CONFIGURE OUTPUT ${act_empty_source} CONTENT "")

# act_add_precompiled_header(<owner> HEADERS <header>... [LIBRARIES <library>...])
function(act_add_precompiled_header owner)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LIBRARIES")
    if(ACT_PRECOMPILE_HEADERS)
        add_library(${owner} OBJECT EXCLUDE_FROM_ALL ${act_empty_source})
        act_target_defaults(${owner} NO_PCH)
        target_link_libraries(${owner} PRIVATE
            ${act_dependencies} MsgpackCxx::MsgpackCxx ${arg_LIBRARIES})
        target_precompile_headers(${owner} PRIVATE
            ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp ${arg_HEADERS})
    endif()
endfunction()

act_add_precompiled_header(act_pch)
