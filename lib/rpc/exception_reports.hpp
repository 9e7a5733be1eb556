#pragma once

#include <act/proactor/initiator.hpp>
#include <act/rpc/detail/method_table.hpp>

#include <memory>
#include <string_view>

namespace act::rpc::detail {

/// What a caller may be told of `error`. The text of an unexpected exception may hold secrets, so
/// it goes to the owner of `methods`, which may be null, and the caller gets an id in its place.
/// No user code runs inside this call.
[[nodiscard]] act::error withhold_exception(const act::error& error, std::string_view method,
                                            const std::shared_ptr<method_table>& methods,
                                            const initiator& loop);

/// Tells the owner of an exception, and returns the id of that report.
std::string report_exception(const act::error& error, std::string_view method,
                             const std::shared_ptr<method_table>& methods, const initiator& loop);

} // namespace act::rpc::detail
