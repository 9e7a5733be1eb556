find_package(Catch2 REQUIRED)

# support/catch.hpp picks its includes by this definition.
add_library(act_catch INTERFACE)
target_compile_definitions(act_catch INTERFACE ACT_CATCH_VERSION=${Catch2_VERSION_MAJOR})
target_link_libraries(act_catch INTERFACE Catch2::Catch2)

act_add_precompiled_header(act_test_pch HEADERS support/catch.hpp LIBRARIES act_catch)

act_glob_sources(sources support)
add_library(act_test_support STATIC ${sources})
act_target_defaults(act_test_support PCH act_test_pch)
target_include_directories(act_test_support PUBLIC .)
target_link_libraries(act_test_support PUBLIC act_catch Catch2::Catch2WithMain ${act_dependencies})
# A shared Catch2 from another prefix may need that prefix's newer libstdc++, found only at run time.
target_link_options(act_test_support INTERFACE LINKER:--allow-shlib-undefined)

# Makes test_<folder> of the sources in that folder, if it has any. Further arguments go to Catch2.
function(act_add_test folder layer)
    act_glob_sources(sources ${folder})
    if(NOT TARGET http_gateway)
        list(FILTER sources EXCLUDE REGEX "/http_gateway\\.cpp$")
    endif()
    if(sources)
        add_executable(test_${folder} ${sources})
        act_target_defaults(test_${folder} PCH act_test_pch)
        act_link_layer(test_${folder} ${layer})
        target_include_directories(test_${folder} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
        target_compile_definitions(test_${folder} PRIVATE
            ACT_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
        target_link_libraries(test_${folder} PRIVATE act_test_support)
        # Catch2 3 would shuffle the cases, and so run something else each time.
        add_test(NAME ${folder} COMMAND test_${folder} --order decl ${ARGN})
        set_tests_properties(${folder} PROPERTIES TIMEOUT 900)
    endif()
endfunction()

get_property(layers GLOBAL PROPERTY ACT_LAYERS)
foreach(layer IN LISTS layers)
    if(NOT layer STREQUAL "sim")
        act_add_test(${layer} ${layer})
    endif()
endforeach()

# A sweep measures a policy over many loads, in virtual time. That takes long, and gives the same
# result in every build, so a preset can leave it out.
act_add_test(sim sim ~[sweep])
add_test(NAME sim_sweeps COMMAND test_sim --order decl [sweep])
set_tests_properties(sim_sweeps PROPERTIES TIMEOUT 900)

if(TARGET test_nats)
    find_package(Nats REQUIRED) # An independent peer.
    target_link_libraries(test_nats PRIVATE PkgConfig::Nats act_sim)
endif()

if(TARGET test_grpc)
    act_add_protos(test_grpc grpc/notes.proto)
    target_link_libraries(test_grpc PRIVATE act_sim)
endif()

target_include_directories(test_channel PRIVATE ${PROJECT_SOURCE_DIR}/samples) # For the codecs.

# Its calls into act are bound to the test's own copy.
add_library(act_test_plugin SHARED plugin/plugin.cpp)
act_target_defaults(act_test_plugin NO_PCH)
act_usage_requirements(act_test_plugin)
set_target_properties(act_test_plugin PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(test_core PRIVATE act_test_plugin)

# Compilers get coroutines wrong in other ways once they optimise.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    add_executable(test_await_shapes_optimised rpc/await_shapes.cpp)
    act_target_defaults(test_await_shapes_optimised NO_PCH)
    set_target_properties(test_await_shapes_optimised PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_compile_options(test_await_shapes_optimised PRIVATE -O2)
    target_link_libraries(test_await_shapes_optimised PRIVATE act::rpc act_test_support)
    add_test(NAME await_shapes_optimised COMMAND test_await_shapes_optimised)
    set_tests_properties(await_shapes_optimised PROPERTIES TIMEOUT 300)
endif()

if(ACT_BUILD_SAMPLES)
    if(TARGET act::nats)
        act_add_test(samples nats)
    else()
        act_add_test(samples rpc)
    endif()
    add_subdirectory(soak)
endif()
find_package(nlohmann_json 3.9 REQUIRED) # To read traces back.
target_link_libraries(test_inspect PRIVATE nlohmann_json::nlohmann_json)
if(TARGET test_samples)
    target_link_libraries(test_samples PRIVATE nlohmann_json::nlohmann_json)
    add_dependencies(test_samples samples)
    set_tests_properties(samples PROPERTIES COST 100) # The longest starts first.
    target_compile_definitions(test_samples PRIVATE
        ACT_SAMPLES_DIR="${PROJECT_BINARY_DIR}/samples")
    if(TARGET act::nats)
        target_compile_definitions(test_samples PRIVATE SAMPLES_HAVE_NATS)
    endif()
endif()

if(TARGET grpc_interop_server)
    add_subdirectory(interop)
elseif(TARGET grpc_greeter)
    add_test(NAME grpc_interop_needs_grpc_proto COMMAND ${CMAKE_COMMAND} -E false)
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_subdirectory(compile)
add_subdirectory(docs)
if(ACT_TEST_PACKAGE)
    add_subdirectory(package)
endif()
