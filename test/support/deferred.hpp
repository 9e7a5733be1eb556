// Asio's `deferred`, which older releases keep under `experimental`.
#pragma once

#include <act/asio.hpp>

#if ACT_ASIO_VERSION >= 102400
#include <asio/deferred.hpp>
namespace act::test {
using asio::deferred;
}
#else
#include <asio/experimental/deferred.hpp>
namespace act::test {
using asio::experimental::deferred;
}
#endif
