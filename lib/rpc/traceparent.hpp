// The `traceparent` of W3C Trace Context, which is how other systems name a trace.
#pragma once

#include <act/core/detail/observation.hpp>
#include <act/rpc/metadata.hpp>

#include <optional>

namespace act::rpc::detail {

inline constexpr std::string_view traceparent_key = "traceparent";
inline constexpr std::string_view tracestate_key = "tracestate";

/// Nothing unless `received` has a valid one.
[[nodiscard]] std::optional<act::detail::trace_context> trace_in(const metadata& received);

/// `sent` (which may be null), with `cause` as its parent. One that names another trace stays.
[[nodiscard]] metadata with_traceparent(const metadata* sent,
                                        const act::detail::trace_context& cause);

} // namespace act::rpc::detail
