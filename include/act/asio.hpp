#pragma once

// Picks standalone Asio or Boost.Asio. The CMake package and the pkg-config files define
// `ACT_USE_BOOST_ASIO` if the libraries were built with it.

// clang-format off
#ifdef ACT_USE_BOOST_ASIO

#include <boost/asio/version.hpp>
#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>

#define ACT_ASIO_HEADER(name) <boost/asio/name> // NOLINT(bugprone-macro-parentheses): a path.
#define ACT_ASIO_NAMESPACE boost::asio
#define ACT_ASIO_VERSION BOOST_ASIO_VERSION
#define ACT_DETAIL_ERROR_NAMESPACE boost::system

#else

#include <asio/version.hpp>

#include <system_error>

#define ACT_ASIO_HEADER(name) <asio/name> // NOLINT(bugprone-macro-parentheses): a path.
#define ACT_ASIO_NAMESPACE asio
#define ACT_ASIO_VERSION ASIO_VERSION
#define ACT_DETAIL_ERROR_NAMESPACE std

#endif
// clang-format on

namespace ACT_ASIO_NAMESPACE {
}

namespace act {

/// The Asio that the libraries were built with.
namespace asio = ::ACT_ASIO_NAMESPACE;

/// What that Asio reports and throws: `std`'s types, or `boost::system`'s.
using asio_error_code = ACT_DETAIL_ERROR_NAMESPACE::error_code;
using asio_system_error = ACT_DETAIL_ERROR_NAMESPACE::system_error;

} // namespace act
