# clang-tidy spends most of its time on Asio's headers, once for each unit. So it reads the samples,
# and with them every public header, as one unit, in which each sample has a namespace of its own.
# Their includes are moved to the top, which leaves those inside the namespaces with no effect.

block()
    file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp)
    list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"" OUTPUT_VARIABLE includes)

    add_library(act_lint_unit OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/lint_unit.cpp)
    act_target_defaults(act_lint_unit)
    target_link_libraries(act_lint_unit PRIVATE act_sample_support)

    foreach(messages act_greeter_messages act_interop_messages act_orders_messages)
        target_link_libraries(act_lint_unit PRIVATE $<TARGET_NAME_IF_EXISTS:${messages}>)
    endforeach()

    set(bodies "")
    get_target_property(samples samples MANUALLY_ADDED_DEPENDENCIES)
    foreach(sample IN LISTS samples)
        if(NOT TARGET ${sample})
            continue()
        endif()
        set_target_properties(${sample} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
        target_include_directories(act_lint_unit PRIVATE ${PROJECT_SOURCE_DIR}/samples/${sample})
        get_target_property(sources ${sample} SOURCES)
        foreach(source IN LISTS sources)
            file(STRINGS ${source} lines REGEX "^#include ")
            list(APPEND includes ${lines})
            # One that opens a namespace itself defines what its headers have declared there.
            file(STRINGS ${source} own_namespace REGEX "^namespace [a-z]+ {")
            if(own_namespace)
                string(APPEND bodies "#include \"${source}\"\n")
            else()
                string(APPEND bodies "namespace ${sample}_sample {\n#include \"${source}\"\n}\n")
            endif()
        endforeach()
    endforeach()

    list(JOIN includes "\n" includes)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/lint_unit.cpp CONTENT "${includes}\n${bodies}")
endblock()
