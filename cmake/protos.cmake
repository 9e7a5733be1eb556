# act_add_protos(<target> <file.proto>... [IMPORT_DIRS <folder>...])
#
# Compiles the messages and services of each NAME.proto into <target>, whose sources, and those of
# targets that link it, can then include "NAME.act.hpp". It also links act::grpc.
#
# NAME is the path from the first of the IMPORT_DIRS that holds the file, as in protoc's own imports.
# A file that is in none of them goes by its name alone, and its folder is searched for imports too.
function(act_add_protos target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "IMPORT_DIRS")
    set(generated ${CMAKE_CURRENT_BINARY_DIR}/${target}_protos)
    file(MAKE_DIRECTORY ${generated})

    set(roots "")
    foreach(root IN LISTS arg_IMPORT_DIRS)
        cmake_path(ABSOLUTE_PATH root NORMALIZE)
        list(APPEND roots ${root})
    endforeach()

    set(protos "")
    set(sources "")
    set(headers "")
    foreach(proto IN LISTS arg_UNPARSED_ARGUMENTS)
        cmake_path(ABSOLUTE_PATH proto NORMALIZE)
        cmake_path(GET proto PARENT_PATH own_folder)
        foreach(root IN LISTS roots own_folder)
            cmake_path(IS_PREFIX root ${proto} holds_it)
            if(holds_it)
                list(APPEND roots ${root})
                cmake_path(RELATIVE_PATH proto BASE_DIRECTORY ${root} OUTPUT_VARIABLE name)
                break()
            endif()
        endforeach()
        cmake_path(REMOVE_EXTENSION name LAST_ONLY)
        list(APPEND protos ${proto})
        list(APPEND sources ${generated}/${name}.pb.cc)
        list(APPEND headers ${generated}/${name}.pb.h ${generated}/${name}.act.hpp)
    endforeach()
    if(NOT protos)
        message(FATAL_ERROR "act_add_protos(${target}) needs at least one .proto file")
    endif()

    list(REMOVE_DUPLICATES roots)
    list(TRANSFORM roots PREPEND --proto_path=)
    add_custom_command(OUTPUT ${sources} ${headers}
        COMMAND protobuf::protoc ${roots} --cpp_out=${generated} --act_out=${generated}
                --plugin=protoc-gen-act=$<TARGET_FILE:act::protoc-gen-act> ${protos}
        DEPENDS ${protos} act::protoc-gen-act
        COMMENT "Generating the messages and methods of ${target}"
        VERBATIM)
    add_custom_target(${target}_protos DEPENDS ${sources} ${headers})
    add_dependencies(${target} ${target}_protos)
    # For tools that read the sources without building them.
    if(NOT TARGET act_protos)
        add_custom_target(act_protos)
    endif()
    add_dependencies(act_protos ${target}_protos)

    # protoc's code is not the program's own, so none of its warnings or shortcuts apply.
    set_source_files_properties(${sources} TARGET_DIRECTORY ${target} PROPERTIES
        COMPILE_OPTIONS -w GENERATED ON SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
    target_sources(${target} PRIVATE ${sources})
    target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
    # As properties, since a target takes only one of target_link_libraries' two signatures.
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES act::grpc)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES act::grpc)
endfunction()
