// Asio's `as_tuple`, which older releases keep under `experimental`.
#pragma once

#include <act/asio.hpp>

#if ACT_ASIO_VERSION >= 102400
#include <asio/as_tuple.hpp>
namespace act::test {
using asio::as_tuple;
}
#else
#include <asio/experimental/as_tuple.hpp>
namespace act::test {
using asio::experimental::as_tuple;
}
#endif
