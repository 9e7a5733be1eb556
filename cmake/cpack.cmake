# `cpack` makes a .tar.gz, and a .deb too if act was built with Debian's own libraries.

set(act_package_generators TGZ)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "^${PROJECT_SOURCE_DIR}/build")
set(CPACK_PACKAGE_VENDOR "The act project")
set(CPACK_PACKAGE_DESCRIPTION
    "A C++20 library in which every asynchronous operation ends exactly once, at the\nright handler.")
set(CPACK_PACKAGE_FILE_NAME act-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_VERBATIM_VARIABLES ON)

find_program(ACT_DPKG_QUERY dpkg-query)
mark_as_advanced(ACT_DPKG_QUERY)

block(PROPAGATE act_package_generators CPACK_DEBIAN_PACKAGE_DEPENDS CPACK_DEBIAN_PACKAGE_RECOMMENDS)
    set(packaged OFF)
    if(ACT_DPKG_QUERY AND NOT ACT_USE_BOOST_ASIO)
        set(headers ${Asio_INCLUDE_DIR}/asio.hpp ${MsgpackCxx_INCLUDE_DIR}/msgpack.hpp
            ${OPENSSL_INCLUDE_DIR}/openssl/ssl.h)
        if(TARGET act-grpc)
            list(APPEND headers ${Protobuf_INCLUDE_DIR}/google/protobuf/message.h)
        endif()
        execute_process(COMMAND ${ACT_DPKG_QUERY} --search ${headers}
            RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
        string(COMPARE EQUAL ${status} 0 packaged)
    endif()
    if(packaged AND fmt_DIR MATCHES "^(/usr)?/lib/")
        list(APPEND act_package_generators DEB)
    endif()

    # Each -dev package brings its run-time library, so these serve shared libraries too.
    string(REGEX MATCH "([0-9]+)\\.([0-9]+)" release ${act_asio_release})
    math(EXPR next_minor "${CMAKE_MATCH_2} + 1")
    set(depends
        "libasio-dev (>= 1:${release})" "libasio-dev (<< 1:${CMAKE_MATCH_1}.${next_minor})"
        "libfmt-dev (>= ${fmt_VERSION_MAJOR})" "libfmt-dev (<< ${act_next_fmt})"
        "libmsgpack-cxx-dev (>= 4)" "libssl-dev (>= 3)" libc6-dev "libstdc++6 (>= 12)")
    if(Liburing_FOUND)
        list(APPEND depends liburing-dev pkgconf)
    endif()
    list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

    # Only a user of act::grpc needs these. The compiler brings the plugin's libprotoc.
    if(TARGET act-grpc)
        set(for_grpc
            "libprotobuf-dev (>= ${act_protobuf_release})" "libprotobuf-dev (<< ${act_next_protobuf})"
            protobuf-compiler "libnghttp2-dev (>= 1.52)" zlib1g-dev pkgconf)
        list(JOIN for_grpc ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
    endif()
endblock()

set(CPACK_DEBIAN_PACKAGE_NAME libact-dev)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER ${CPACK_PACKAGE_VENDOR})

set(CPACK_GENERATOR ${act_package_generators})
include(CPack)
