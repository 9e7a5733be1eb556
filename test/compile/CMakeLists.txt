# Tests of what the compiler makes of the headers. They get a user's flags, and none of this build's.

block()
    set(includes "$<TARGET_PROPERTY:act-rpc,INTERFACE_INCLUDE_DIRECTORIES>")
    # Naming one of the compiler's own folders would change the order in which it searches them.
    list(JOIN CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES "|" implicit)
    string(REPLACE "+" "\\+" implicit "${implicit}")
    set(includes "$<FILTER:$<REMOVE_DUPLICATES:${includes}>,EXCLUDE,^(${implicit})$>")
    set(definitions "$<TARGET_PROPERTY:act-rpc,INTERFACE_COMPILE_DEFINITIONS>")
    file(GENERATE OUTPUT command.txt CONTENT
        "${CMAKE_CXX_COMPILER}\n-std=c++20\n-I$<JOIN:${includes},\n-I>\n-D$<JOIN:${definitions},\n-D>\n")
endblock()

function(act_add_compile_test name)
    add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py ${ARGN})
    set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

set(command ${CMAKE_CURRENT_BINARY_DIR}/command.txt)
act_add_compile_test(mistakes ${command})
act_add_compile_test(builds ${command})

set(layers_with_uses "")
foreach(layer IN LISTS layers)
    get_target_property(uses act_${layer} ACT_USES)
    list(JOIN uses "," uses)
    list(APPEND layers_with_uses "${layer}=${uses}")
endforeach()
act_add_compile_test(layers ${layers_with_uses})

if(ACT_TEST_HEADERS)
    act_add_compile_test(headers ${command})
endif()
