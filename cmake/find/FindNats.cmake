# Finds nats.c, as PkgConfig::Nats. Its own CMake package stops with an error on Debian.

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
    pkg_check_modules(Nats QUIET IMPORTED_TARGET libnats)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Nats REQUIRED_VARS Nats_LINK_LIBRARIES VERSION_VAR Nats_VERSION)
