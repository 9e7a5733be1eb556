#include "overload/scenario.hpp"

#include "harness/check.hpp"
#include "harness/sides.hpp"

#include <chrono>
#include <ctime>

namespace bench::overload {
namespace {

std::chrono::nanoseconds cpu_of_this_thread()
{
    timespec used{};
    check_errno(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used));
    return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

} // namespace

void scenario::run(const server& serve, const client& call)
{
    std::promise<std::string> listening;
    auto address = listening.get_future();
    std::stop_source stop;
    const auto call_from_each = [&] {
        const std::string server_address = address.get();
        std::vector<std::future<void>> clients;
        clients.reserve(callers_.size());
        for (auto& calls : callers_) {
            clients.push_back(
                std::async(std::launch::async, call, server_address, std::ref(calls)));
        }
        for (auto& each : clients) {
            each.get();
            measuring_ = false;
        }
    };
    run_sides([&] { serve(std::move(listening), stop.get_token()); }, call_from_each,
              [&] { stop.request_stop(); });
}

std::uint64_t scenario::burn(std::uint64_t call) const
{
    // By the thread's own clock, the cost depends on neither the compiler nor the other threads.
    const auto enough = cpu_of_this_thread() + std::chrono::milliseconds{1};
    while (measuring_ && cpu_of_this_thread() < enough) {
    }
    return reply_to(call);
}

} // namespace bench::overload
