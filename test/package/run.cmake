# Builds and runs the outside project in the folder KIND. CMakeLists.txt here gives the variables.

function(run)
    execute_process(COMMAND ${ARGV} WORKING_DIRECTORY ${WORK_DIR} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK_DIR})
file(MAKE_DIRECTORY ${WORK_DIR})

if(KIND STREQUAL "installed")
    run(${CMAKE_COMMAND} --install ${ACT_BINARY_DIR} --prefix ${WORK_DIR}/staged)
    # The package must not depend on where it was installed.
    file(RENAME ${WORK_DIR}/staged ${WORK_DIR}/prefix)
    set(options -Dact_ROOT=${WORK_DIR}/prefix)
else()
    # A repository of the sources as they are now, which may be uncommitted or from a tarball.
    foreach(entry CMakeLists.txt cmake include lib)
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
    # This is also the one build that is shared, and has neither unity nor precompiled headers.
    set(options -DACT_URL=file://${WORK_DIR}/origin -DBUILD_SHARED_LIBS=ON)
endif()

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/${KIND} -B build -G ${GENERATOR} -C ${SETTINGS}
    ${options})
run(${CMAKE_COMMAND} --build build --parallel 2)
run(build/consumer)
