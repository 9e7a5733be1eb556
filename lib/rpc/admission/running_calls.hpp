#pragma once

#include "rpc/admission/server_load.hpp"

#include <act/rpc/request.hpp>

#include <optional>
#include <vector>

namespace act::rpc::detail {

/// One peer's calls that will be answered later, by number.
class running_calls {
public:
    struct call {
        [[nodiscard]] std::optional<std::uint64_t> reply_to() const noexcept
        {
            return has_id ? std::optional{id} : std::nullopt;
        }

        std::uint64_t id = 0;
        call_work work;
        time_point started;
        clock::duration time_left{};
        /// As `latency_model::begin` gave it.
        std::uint32_t place = 0;
        /// What `latency_model::ended` was when it started.
        std::uint32_t ended_before = 0;
        /// Of `work.bytes`, what stands for the items of a stream that is paused.
        std::uint32_t item_bytes = 0;
        bool has_id = false;
        /// Its peer had few calls, so its latency may say nothing of the others' queue.
        bool is_light = false;
        /// The method has returned without an answer, so it is too late for it to refuse the call.
        bool is_under_way = false;
    };

    running_calls(std::shared_ptr<server_load> server,
                  std::shared_ptr<act::detail::memory_budget> budget);
    running_calls(const running_calls&) = delete;
    running_calls& operator=(const running_calls&) = delete;
    ~running_calls() = default;

    [[nodiscard]] const peer_work& work() const noexcept { return *work_; }

    [[nodiscard]] std::uint64_t ended() const noexcept { return ended_; }

    /// Valid until the next `add` or `remove`.
    [[nodiscard]] call& operator[](std::uint32_t number) noexcept { return calls_[number]; }

    [[nodiscard]] std::uint32_t add(const rpc::request& request, method_load& load,
                                    std::size_t bytes);
    void add_bytes(std::uint32_t number, std::size_t bytes) noexcept;
    void set_item_bytes(std::uint32_t number, std::size_t bytes) noexcept;
    /// Learns from the call's latency, and stops counting it once its ticket is back.
    call remove(std::uint32_t number, const act::error& outcome, const issuer& loop);
    /// The peer has gone, and the calls were cancelled.
    void clear();

private:
    void learn_from(const call& ended, const act::error& outcome, bool was_given_up,
                    const issuer& loop) noexcept;

    std::shared_ptr<server_load> server_;
    /// Shared with the calls that outlast the peer.
    std::shared_ptr<peer_work> work_;
    std::vector<call> calls_;
    std::vector<std::uint32_t> free_;
    std::uint64_t ended_ = 0;
};

} // namespace act::rpc::detail
