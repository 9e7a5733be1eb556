#pragma once

#include "dispatch/shapes.hpp"
#include "harness/check.hpp"
#include "harness/thread_per_call.hpp"

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace bench::dispatch {

/// A map from id to callback and a queue of completions, with no event loop and no lock.
template <class Handler>
class callback_map {
public:
    callback_map(std::size_t lanes, Handler handler) : handler_{handler}
    {
        callbacks_.reserve(lanes);
    }

    void submit(std::size_t lane)
    {
        const auto id = next_id_++;
        callbacks_.emplace(id, [this, lane](int value) {
            check_result(lane, value);
            handler_(*this, lane);
        });
        completed_.emplace_back(id, result_of(lane));
    }

    void run()
    {
        while (!completed_.empty()) {
            dispatching_.swap(completed_);
            for (const auto& [id, value] : dispatching_) {
                const auto entry = callbacks_.extract(id);
                check(!entry.empty(), "a completion has no callback");
                entry.mapped()(value);
            }
            dispatching_.clear();
        }
    }

private:
    Handler handler_;
    std::uint64_t next_id_ = 0;
    std::unordered_map<std::uint64_t, std::function<void(int)>> callbacks_;
    std::vector<std::pair<std::uint64_t, int>> completed_;
    std::vector<std::pair<std::uint64_t, int>> dispatching_;
};

/// Each operation is a `Call` on a new thread, and the oldest is collected first.
template <class Call, class Handler>
class thread_per_call {
public:
    thread_per_call(std::size_t /*lanes*/, Handler handler) : handler_{handler} {}

    void submit(std::size_t lane)
    {
        calls_.emplace_back(lane, Call{[lane] { return result_of(lane); }});
    }

    void run()
    {
        while (!calls_.empty()) {
            auto [lane, call] = std::move(calls_.front());
            calls_.pop_front();
            check_result(lane, call.get());
            handler_(*this, lane);
        }
    }

private:
    Handler handler_;
    std::deque<std::pair<std::size_t, Call>> calls_;
};

template <class Handler>
using std_thread = thread_per_call<thread_call<int>, Handler>;
template <class Handler>
using std_async = thread_per_call<async_call<int>, Handler>;

} // namespace bench::dispatch
