# Finds liburing through pkg-config. Defines PkgConfig::Liburing.

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
    pkg_check_modules(Liburing QUIET IMPORTED_TARGET liburing)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Liburing
    REQUIRED_VARS Liburing_LINK_LIBRARIES
    VERSION_VAR Liburing_VERSION
    REASON_FAILURE_MESSAGE "Debian's packages are liburing-dev and pkgconf.")
