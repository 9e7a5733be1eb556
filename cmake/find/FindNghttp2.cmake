# Finds nghttp2 through pkg-config. Defines PkgConfig::Nghttp2.

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
    pkg_check_modules(Nghttp2 QUIET IMPORTED_TARGET libnghttp2)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Nghttp2
    REQUIRED_VARS Nghttp2_LINK_LIBRARIES
    VERSION_VAR Nghttp2_VERSION
    REASON_FAILURE_MESSAGE "Debian's packages are libnghttp2-dev and pkgconf.")
