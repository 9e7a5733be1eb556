# Installs a pkg-config file for each library. Their paths are relative to where the files lie.

# act_install_pc(<library> DESCRIPTION <text> REQUIRES <module>... [HEADER_ONLY <target>]
#                [CFLAGS <flag>...] [LIBS <flag>])
# HEADER_ONLY is a dependency that has no pkg-config file, whose folder and definitions go in ours.
function(act_install_pc name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESCRIPTION;HEADER_ONLY;LIBS" "REQUIRES;CFLAGS")

    file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
    string(REGEX REPLACE "/$" "" to_prefix ${to_prefix})
    set(prefix [[${prefix}]])
    cmake_path(APPEND prefix ${CMAKE_INSTALL_LIBDIR} OUTPUT_VARIABLE libdir)
    cmake_path(APPEND prefix ${CMAKE_INSTALL_INCLUDEDIR} OUTPUT_VARIABLE includedir)

    set(cflags [[-I${includedir}]] ${arg_CFLAGS})
    if(arg_HEADER_ONLY)
        get_property(folders TARGET ${arg_HEADER_ONLY} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
        list(REMOVE_ITEM folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
        list(TRANSFORM folders PREPEND -I)
        get_property(definitions TARGET ${arg_HEADER_ONLY} PROPERTY INTERFACE_COMPILE_DEFINITIONS)
        list(TRANSFORM definitions PREPEND -D)
        list(APPEND cflags ${folders} ${definitions})
    endif()
    list(JOIN cflags " " cflags)
    list(JOIN arg_REQUIRES ", " requires)

    configure_file(cmake/act.pc.in pkgconfig/${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${name}.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

block()
    set(outside "fmt >= ${fmt_VERSION_MAJOR}" "fmt < ${act_next_fmt}" "openssl >= 3")
    # Only one kind of library is installed, so a static one must link without --static too.
    if(act_needs_liburing)
        list(APPEND outside liburing)
    endif()

    act_install_pc(act DESCRIPTION ${PROJECT_DESCRIPTION}
        REQUIRES ${outside} HEADER_ONLY ${act_asio} CFLAGS -pthread LIBS -pthread)
    act_install_pc(act-rpc DESCRIPTION "MessagePack-RPC for act"
        REQUIRES "act = ${PROJECT_VERSION}" HEADER_ONLY MsgpackCxx::MsgpackCxx)
    act_install_pc(act-sim DESCRIPTION "Virtual time and faulty networks for act"
        REQUIRES "act-rpc = ${PROJECT_VERSION}")
    if(TARGET act-nats)
        act_install_pc(act-nats DESCRIPTION "Calls, topics and reduce over NATS for act"
            REQUIRES "act-rpc = ${PROJECT_VERSION}")
    endif()
    if(TARGET act-grpc)
        set(outside protobuf)
        if(act_needs_nghttp2_and_zlib)
            list(APPEND outside libnghttp2 zlib)
        endif()
        act_install_pc(act-grpc DESCRIPTION "gRPC servers and clients for act"
            REQUIRES "act-rpc = ${PROJECT_VERSION}" ${outside})
    endif()
endblock()
