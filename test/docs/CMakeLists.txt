# Compiles the manual's C++ blocks, and runs those that are whole programs. See blocks.py.

set(blocks Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/blocks.py)
set(extracted ${CMAKE_CURRENT_BINARY_DIR}/blocks)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
act_glob_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages} ${sources} blocks.py)
execute_process(COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/blocks.py extract ${extracted}
    OUTPUT_VARIABLE programs COMMAND_ERROR_IS_FATAL ANY)

add_test(NAME docs_covered COMMAND ${blocks} check)

if(NOT TARGET act::nats)
    list(FILTER sources EXCLUDE REGEX "/nats\\.cpp$")
    list(FILTER programs EXCLUDE REGEX "^nats/")
endif()
if(NOT TARGET act_greeter_messages)
    list(FILTER sources EXCLUDE REGEX "/grpc\\.cpp$")
    list(FILTER programs EXCLUDE REGEX "^grpc/")
endif()

# The manual leaves things unused, and is not for clang-tidy.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
link_libraries(act::sim $<TARGET_NAME_IF_EXISTS:act::nats>)

add_library(docs_fragments OBJECT ${sources})
act_target_defaults(docs_fragments)
target_include_directories(docs_fragments PRIVATE ${extracted})
target_link_libraries(docs_fragments PRIVATE $<TARGET_NAME_IF_EXISTS:act_greeter_messages>)
target_compile_options(docs_fragments PRIVATE -Wno-unused -Wno-unused-parameter)

foreach(program IN LISTS programs)
    string(MAKE_C_IDENTIFIER docs_${program} target)
    add_executable(${target} ${extracted}/${program}.cpp)
    # As a reader would build it, so that a missing include shows.
    act_target_defaults(${target} NO_PCH)
    if(program MATCHES "^grpc/")
        target_link_libraries(${target} PRIVATE act_greeter_messages)
    endif()
    if(ACT_USE_BOOST_ASIO)
        # It brings the namespace alias that the manual tells Boost's users to write.
        target_compile_options(${target} PRIVATE "SHELL:-include asio/io_context.hpp")
    endif()
    add_test(NAME ${target} COMMAND ${blocks} run ${program} $<TARGET_FILE:${target}>)
    set_tests_properties(${target} PROPERTIES TIMEOUT 60)
endforeach()
