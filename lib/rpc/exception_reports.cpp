#include "rpc/exception_reports.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(post.hpp)
#include <fmt/format.h>

#include <atomic>
#include <cstdio>

namespace act::rpc::detail {
namespace {

/// A peer may be able to make a method throw at will, and must not fill the disk with that.
bool may_print_report() noexcept
{
    constexpr int lines_a_second = 20;
    static constinit std::atomic<std::int64_t> second = 0;
    static constinit std::atomic<int> lines = 0;
    const std::int64_t now = clock::now().time_since_epoch() / std::chrono::seconds{1};
    if (second.exchange(now) != now) {
        lines = 0;
    }
    const int before = lines++;
    if (before == lines_a_second) {
        static_cast<void>(std::fputs(
            "act: more exceptions in this second are not shown; on_exception gets all\n", stderr));
    }
    return before < lines_a_second;
}

void print_report(const exception_report& report)
{
    if (may_print_report()) {
        const std::string line =
            fmt::format("act: internal error {} in {}: {:?}\n", report.id,
                        report.method.empty() ? "a method" : quote_name(report.method),
                        report.error.message().substr(0, 1000));
        static_cast<void>(std::fputs(line.c_str(), stderr));
    }
}

} // namespace

act::error withhold_exception(const act::error& error, std::string_view method,
                              const std::shared_ptr<method_table>& methods, const initiator& loop)
{
    if (!error.cause() || (methods && methods->reveals_exceptions)) {
        return error;
    }
    return {errc::failed, "internal error " + report_exception(error, method, methods, loop)};
}

std::string report_exception(const act::error& error, std::string_view method,
                             const std::shared_ptr<method_table>& methods, const initiator& loop)
{
    exception_report report{fmt::format("{:016x}", loop.random_bits()), std::string{method}, error};
    std::string id = report.id;
    if (!methods || !methods->on_exception) {
        print_report(report);
        return id;
    }
    asio::post(
        loop.get_executor(), [loop, weak = std::weak_ptr{methods}, report = std::move(report)] {
            const std::shared_ptr<method_table> table = weak.lock();
            if (table && !table->owner_destroyed && table->on_exception && !loop.is_closed()) {
                loop.run_in_turn([&] { table->on_exception(report); });
            } else {
                print_report(report);
            }
        });
    return id;
}

} // namespace act::rpc::detail
