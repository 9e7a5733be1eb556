#pragma once

// The libraries hold compiled Asio code, which the linker merges with the program's. A setting that
// changes Asio's classes must therefore be the same in both. Each unit that includes this refers to
// a symbol for each such setting, and the library defines only those that match its own.

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(detail/config.hpp)

#include <array>

#if defined(ASIO_NO_TYPEID) || defined(BOOST_ASIO_NO_TYPEID)
#error "act: Asio's executors are told apart by typeid: build with RTTI, and without ASIO_NO_TYPEID"
#endif

#if !(defined(ASIO_HAS_EPOLL) || defined(BOOST_ASIO_HAS_EPOLL)) ||                                 \
    !(defined(ASIO_HAS_THREADS) || defined(BOOST_ASIO_HAS_THREADS)) ||                             \
    defined(ASIO_USE_TS_EXECUTOR_AS_DEFAULT) || defined(BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT)
#error                                                                                             \
    "act: build without ASIO_DISABLE_EPOLL, ASIO_DISABLE_THREADS and ASIO_USE_TS_EXECUTOR_AS_DEFAULT"
#endif

#if defined(ASIO_ENABLE_HANDLER_TRACKING) || defined(BOOST_ASIO_ENABLE_HANDLER_TRACKING) ||        \
    defined(ASIO_CUSTOM_HANDLER_TRACKING) || defined(BOOST_ASIO_CUSTOM_HANDLER_TRACKING)
#define ACT_DETAIL_HANDLER_TRACKING rebuild_act_with_ASIO_ENABLE_HANDLER_TRACKING
#else
#define ACT_DETAIL_HANDLER_TRACKING rebuild_act_without_ASIO_ENABLE_HANDLER_TRACKING
#endif

#if defined(ASIO_ENABLE_BUFFER_DEBUGGING) || defined(BOOST_ASIO_ENABLE_BUFFER_DEBUGGING)
#define ACT_DETAIL_BUFFER_DEBUGGING rebuild_act_with_ASIO_ENABLE_BUFFER_DEBUGGING
#else
#define ACT_DETAIL_BUFFER_DEBUGGING rebuild_act_without_ASIO_ENABLE_BUFFER_DEBUGGING
#endif

#if defined(ACT_USE_BOOST_ASIO)
#define ACT_DETAIL_ASIO rebuild_act_with_ACT_USE_BOOST_ASIO
#else
#define ACT_DETAIL_ASIO rebuild_act_without_ACT_USE_BOOST_ASIO
#endif

#if defined(_GLIBCXX_DEBUG)
#define ACT_DETAIL_DEBUG_MODE rebuild_act_with_GLIBCXX_DEBUG
#else
#define ACT_DETAIL_DEBUG_MODE rebuild_act_without_GLIBCXX_DEBUG
#endif

namespace act::build {

[[gnu::visibility("default")]] extern const char ACT_DETAIL_ASIO;
[[gnu::visibility("default")]] extern const char ACT_DETAIL_HANDLER_TRACKING;
[[gnu::visibility("default")]] extern const char ACT_DETAIL_BUFFER_DEBUGGING;
[[gnu::visibility("default")]] extern const char ACT_DETAIL_DEBUG_MODE;

// Kept even by a linker that drops unused sections.
[[gnu::used, gnu::retain]] static const std::array<const char*, 4> required{
    &ACT_DETAIL_ASIO, &ACT_DETAIL_HANDLER_TRACKING, &ACT_DETAIL_BUFFER_DEBUGGING,
    &ACT_DETAIL_DEBUG_MODE};

} // namespace act::build
