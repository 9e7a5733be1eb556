# find_package, from the unpacked .deb.

include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

make_package(DEB libact-dev_*.deb)

# The names and versions that it asks for must be those of the packages that it was built with.
output_of(depends dpkg-deb --field ${package} Depends)
run(dpkg-checkbuilddeps -I -d ${depends} /dev/null)
if(depends MATCHES "nats")
    message(FATAL_ERROR "Only the tests should need nats.c: ${depends}")
endif()
if(depends MATCHES "protobuf")
    message(FATAL_ERROR "Only the users of act::grpc should need protobuf: ${depends}")
endif()
if(HAS_GRPC)
    output_of(recommends dpkg-deb --field ${package} Recommends)
    run(dpkg-checkbuilddeps -I -d ${recommends} /dev/null)
endif()

run(dpkg-deb --extract ${package} unpacked)
use_with_cmake(installed -Dact_ROOT=${WORK_DIR}/unpacked/usr -DUSE_NATS=${HAS_NATS}
    -DUSE_GRPC=${HAS_GRPC})
