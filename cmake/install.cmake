# Installs the libraries, their headers and the package that find_package(act) reads.

include(CMakePackageConfigHelpers)

set(act_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/act)

# A static library leaves its private dependencies for the user's program to link.
set(act_needs_liburing OFF)
if(Liburing_FOUND AND NOT BUILD_SHARED_LIBS)
    set(act_needs_liburing ON)
endif()
set(act_has_grpc OFF)
set(act_needs_nghttp2_and_zlib OFF)
if(TARGET act-grpc)
    set(act_has_grpc ON)
    if(NOT BUILD_SHARED_LIBS)
        set(act_needs_nghttp2_and_zlib ON)
    endif()
    # protobuf keeps its ABI only within one minor release.
    string(REGEX MATCH "^([0-9]+)\\.([0-9]+)" act_protobuf_release ${Protobuf_VERSION})
    math(EXPR act_next_protobuf "${CMAKE_MATCH_2} + 1")
    string(PREPEND act_next_protobuf ${CMAKE_MATCH_1}.)
endif()

# The libraries hold compiled Asio and fmt code, so a program must use the releases that they did.
math(EXPR act_next_fmt "${fmt_VERSION_MAJOR} + 1")

configure_file(cmake/act-config.cmake.in package/act-config.cmake @ONLY)
write_basic_package_version_file(package/act-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS act act-rpc act-sim EXPORT act-targets
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET act-nats)
    install(TARGETS act-nats EXPORT act-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endif()
install(EXPORT act-targets NAMESPACE act:: DESTINATION ${act_package_dir})

# These are exported apart, so that only a project that asks for them needs protobuf.
if(TARGET act-grpc)
    install(TARGETS act-grpc protoc-gen-act EXPORT act-grpc-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT act-grpc-targets NAMESPACE act:: DESTINATION ${act_package_dir})
    install(FILES cmake/protos.cmake DESTINATION ${act_package_dir})
    # It runs in the user's build, and must find a protobuf from another prefix there too.
    set_target_properties(protoc-gen-act PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

block()
    set(left_out "")
    foreach(library grpc nats)
        if(NOT TARGET act-${library})
            list(APPEND left_out PATTERN ${library} EXCLUDE PATTERN ${library}.hpp EXCLUDE)
        endif()
    endforeach()
    install(DIRECTORY include/act TYPE INCLUDE ${left_out})
endblock()

install(DIRECTORY cmake/find ${PROJECT_BINARY_DIR}/package/ DESTINATION ${act_package_dir})
install(FILES LICENSE TYPE DOC)

include(cmake/pkg_config.cmake)
if(PROJECT_IS_TOP_LEVEL)
    include(cmake/cpack.cmake)
endif()
