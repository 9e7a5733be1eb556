# FetchContent. This is also the one build that has neither unity nor precompiled headers, and its
# shared libraries are then installed and used through pkg-config.

include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

# A repository of the sources as they are now, which may be uncommitted or from a tarball.
foreach(entry CMakeLists.txt LICENSE cmake include lib tools)
    file(COPY ${ACT_SOURCE_DIR}/${entry} DESTINATION ${WORK_DIR}/origin)
endforeach()
# Under a git hook these would point the commands below at the developer's own repository.
foreach(variable GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE)
    unset(ENV{${variable}})
endforeach()
set(git git -C origin -c user.name=test -c user.email=test@example.invalid)
run(${git} init --quiet --initial-branch=main)
run(${git} add .)
run(${git} commit --quiet --no-gpg-sign --no-verify --message=Sources)

# To save time, and so that one build does without it, act::grpc is left out.
set(HAS_GRPC OFF)
use_with_cmake(fetched -DACT_URL=file://${WORK_DIR}/origin -DBUILD_SHARED_LIBS=ON -DACT_INSTALL=ON
    -DACT_USE_BOOST_ASIO=${ON_BOOST} -DACT_USE_GRPC=OFF)

install_and_move(build)
file(GLOB_RECURSE of_grpc RELATIVE ${WORK_DIR}/prefix ${WORK_DIR}/prefix/*)
list(FILTER of_grpc INCLUDE REGEX "grpc|protoc-gen")
if(of_grpc)
    message(FATAL_ERROR "Installed without act::grpc: ${of_grpc}")
endif()
use_with_pkg_config(${WORK_DIR}/prefix)
