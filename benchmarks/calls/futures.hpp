#pragma once

#include "calls/asio_sides.hpp"
#include "calls/messages.hpp"
#include "calls/window.hpp"

#include <chrono>
#include <cstdint>
#include <deque>
#include <future>

namespace bench::calls {

/// Keeps a window of the futures that `start(request)` gives. The thread that takes them, oldest
/// first, runs the client's loop while it waits.
void collect_futures(asio_sides& sides, window& calls, const auto& start)
{
    sides.serve_during([&] {
        small_message message;
        std::deque<std::future<payload>> replies;
        const auto call = [&] { replies.push_back(start(message.request(calls.next_call()))); };
        while (replies.size() < calls.size()) {
            call();
        }
        for (std::uint64_t oldest = 0; !replies.empty(); ++oldest) {
            while (replies.front().wait_for(std::chrono::seconds{0}) != std::future_status::ready) {
                sides.step_client();
            }
            small_message::check_reply(oldest, replies.front().get());
            replies.pop_front();
            if (calls.finish(oldest)) {
                call();
            }
        }
    });
}

} // namespace bench::calls
