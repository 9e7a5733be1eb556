# Installs the libraries, their headers and the package that find_package(act) reads.

include(CMakePackageConfigHelpers)

set(act_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/act)

# A static library leaves its private dependencies for the user's program to link.
set(act_needs_liburing OFF)
if(Liburing_FOUND AND NOT BUILD_SHARED_LIBS)
    set(act_needs_liburing ON)
endif()

# The libraries hold compiled Asio and fmt code, so a program must use the releases that they did.
math(EXPR act_next_fmt "${fmt_VERSION_MAJOR} + 1")

configure_file(cmake/act-config.cmake.in package/act-config.cmake @ONLY)
write_basic_package_version_file(package/act-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS act act-rpc act-sim EXPORT act-targets
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET act-nats)
    install(TARGETS act-nats EXPORT act-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(DIRECTORY include/act TYPE INCLUDE)
else()
    install(DIRECTORY include/act TYPE INCLUDE PATTERN nats EXCLUDE PATTERN nats.hpp EXCLUDE)
endif()
install(EXPORT act-targets NAMESPACE act:: DESTINATION ${act_package_dir})

install(DIRECTORY cmake/find ${PROJECT_BINARY_DIR}/package/ DESTINATION ${act_package_dir})
install(FILES LICENSE TYPE DOC)

include(cmake/pkg_config.cmake)
if(PROJECT_IS_TOP_LEVEL)
    include(cmake/cpack.cmake)
endif()
