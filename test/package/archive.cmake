# pkg-config, from the unpacked .tar.gz.

include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

make_package(TGZ act-*.tar.gz)
file(ARCHIVE_EXTRACT INPUT ${package} DESTINATION ${WORK_DIR}/unpacked)
use_with_pkg_config(${WORK_DIR}/unpacked)
