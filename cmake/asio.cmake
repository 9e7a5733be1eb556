# Finds standalone Asio or Boost.Asio. Sets act_asio_package to the finder's name, act_asio to its
# target, and act_asio_release to the major and minor version.

if(ACT_USE_BOOST_ASIO)
    set(act_asio_package BoostAsio)
    # The oldest that is known to work. In 1.83, a coroutine that is cancelled before it first runs
    # throws out of io.run() and loses its handler.
    set(act_oldest_boost 1.86)
    find_package(BoostAsio QUIET)
    if(NOT BoostAsio_FOUND OR BoostAsio_VERSION VERSION_LESS act_oldest_boost)
        set(found "no Boost was found")
        if(BoostAsio_FOUND)
            set(found "${BoostAsio_INCLUDE_DIR} has Boost ${BoostAsio_VERSION}")
        endif()
        # So that the next run looks again.
        unset(BoostAsio_INCLUDE_DIR CACHE)
        message(FATAL_ERROR
            "ACT_USE_BOOST_ASIO needs Boost ${act_oldest_boost} or later, but ${found}. "
            "Name the prefix of a newer Boost in CMAKE_PREFIX_PATH (its headers are enough), "
            "or turn the option off to use standalone Asio.")
    endif()
    message(STATUS "Found Boost.Asio: ${BoostAsio_INCLUDE_DIR} (Boost ${BoostAsio_VERSION})")
else()
    set(act_asio_package Asio)
    find_package(Asio 1.22 REQUIRED)
endif()

set(act_asio ${act_asio_package}::${act_asio_package})
string(REGEX MATCH "^[0-9]+\\.[0-9]+" act_asio_release ${${act_asio_package}_VERSION})

# The samples, tests and manual are ordinary Asio programs, which include <asio/NAME>. On Boost they
# find these headers, which include Boost's and alias its namespace. They are never installed.
set(act_asio_forwarders "")
if(ACT_USE_BOOST_ASIO)
    set(act_asio_forwarders ${PROJECT_BINARY_DIR}/asio_forwarders)
    block()
        set(boost ${BoostAsio_INCLUDE_DIR}/boost)
        file(GLOB_RECURSE headers RELATIVE ${boost} ${boost}/asio/*.hpp)
        list(FILTER headers EXCLUDE REGEX "/(detail|impl)/")
        set(alias "namespace boost::asio {}\nnamespace asio = boost::asio;\n")
        foreach(header asio.hpp ${headers})
            file(CONFIGURE OUTPUT ${act_asio_forwarders}/${header}
                CONTENT "#include <boost/${header}>\n${alias}")
        endforeach()
    endblock()
endif()
