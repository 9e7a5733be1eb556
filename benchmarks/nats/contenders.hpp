#pragma once

#include "harness/check.hpp"
#include "harness/trial.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>

namespace bench::on_nats {

inline constexpr std::chrono::seconds deadline{10};

struct load {
    std::size_t in_flight;
    std::size_t size;
};

/// Numbers the calls of a trial, checks their replies, and says when to make more.
class echo_window {
public:
    echo_window(trial& run, const load& chosen) : run_{&run}, payload_(chosen.size, 'e')
    {
        run.warm_up_for(chosen.in_flight);
        run.look_every(chosen.in_flight);
    }

    std::uint64_t next_call() { return started_++; }

    /// No two calls send the same bytes. They last until the next use of this window.
    std::string_view payload_of(std::uint64_t call)
    {
        std::memcpy(payload_.data(), &call, sizeof call);
        return payload_;
    }

    /// Returns whether another call should take the place of this one.
    [[nodiscard]] bool replied(std::uint64_t call, std::string_view reply)
    {
        check(reply == payload_of(call), "a reply differs from its request");
        ++finished_;
        return run_->count();
    }

    [[nodiscard]] bool drained() const { return finished_ == started_; }

private:
    trial* run_;
    std::string payload_;
    std::uint64_t started_ = 0;
    std::uint64_t finished_ = 0;
};

// Each has a requester and a responder, on two connections to the server at `url`.
// No thread is pinned: with the server's there are more of them than cores.

/// Calls `request()` while the bare responder serves, in whichever way is faster at that load.
void with_bare_responder(const std::string& url, const load& chosen,
                         const std::function<void()>& request);

void act_requester_only(trial& run, const std::string& url, const load& chosen);
void act_calls(trial& run, const std::string& url, const load& chosen);
void bare_with_flusher(trial& run, const std::string& url, const load& chosen);
void bare_sending_at_once(trial& run, const std::string& url, const load& chosen);
void thread_per_request(trial& run, const std::string& url, const load& chosen);

} // namespace bench::on_nats
