# A layer is the object library act_<layer>, made of lib/<layer>/. The installed libraries are folded
# from layers, while a test links only its own layer and those below, so the linker checks the layering.

# act_glob_sources(<variable> <folder>)
function(act_glob_sources variable folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# What code that includes act's headers needs.
function(act_usage_requirements target)
    target_compile_features(${target} PUBLIC cxx_std_20)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${target} PUBLIC ${act_dependencies})
endfunction()

# act_add_layer(<layer> [USES <layer>...])
function(act_add_layer layer)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
    act_glob_sources(sources ${layer})
    if(NOT sources)
        set(sources ${act_empty_source})
    endif()
    add_library(act_${layer} OBJECT ${sources})
    act_target_defaults(act_${layer})
    act_usage_requirements(act_${layer})
    target_include_directories(act_${layer} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
    if(BUILD_SHARED_LIBS)
        set_target_properties(act_${layer} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    endif()
    set_target_properties(act_${layer} PROPERTIES ACT_USES "${arg_USES}")
    set_property(GLOBAL APPEND PROPERTY ACT_LAYERS ${layer})
endfunction()

# act_link_layer(<target> <layer>)
# Links a layer and the layers that it uses.
function(act_link_layer target layer)
    get_target_property(layers act_${layer} ACT_USES)
    list(APPEND layers ${layer})
    list(TRANSFORM layers PREPEND act_)
    target_link_libraries(${target} PRIVATE ${layers})
endfunction()

# act_add_library(<target> EXPORT_NAME <name> LAYERS <layer>...)
# Makes act::<name>.
function(act_add_library target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXPORT_NAME" "LAYERS")
    list(TRANSFORM arg_LAYERS REPLACE ".+" "$<TARGET_OBJECTS:act_\\0>" OUTPUT_VARIABLE objects)
    add_library(${target} ${objects})
    add_library(act::${arg_EXPORT_NAME} ALIAS ${target})
    act_usage_requirements(${target})
    set_target_properties(${target} PROPERTIES
        EXPORT_NAME ${arg_EXPORT_NAME}
        VERSION ${PROJECT_VERSION}
        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
        INSTALL_RPATH $ORIGIN)
endfunction()
