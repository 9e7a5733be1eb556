#pragma once

#include <act/core/detail/drain_gate.hpp>
#include <act/core/issuer.hpp>

#include <memory>

namespace act::detail {

/// The part of `act::group` that needs no Asio.
class group_state {
public:
    explicit group_state(const issuer& loop) noexcept : owner_{loop.state()} {}
    group_state(const group_state&) = delete;
    group_state& operator=(const group_state&) = delete;

    /// Cancels the members. None of their handlers runs afterwards.
    ~group_state();

    /// Cancels the members, whose handlers run as usual. The group stays open.
    void cancel() noexcept;

    /// Cancels the members, refuses new ones, and completes `closed` once all have finished.
    void close(ticket<void> closed);

    /// How many members have yet to finish.
    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

    /// \cond
    /// For a server: the members are one peer's calls. The handler of one that has a cancel hook
    /// runs right after its answer, or a turn could make a thousand large results before the first
    /// is sent.
    void serve_peer() noexcept { serves_peer_ = true; }
    /// \endcond

private:
    friend class dispatcher;

    /// False if the group is closing; `member` has joined all the same.
    bool join(const dispatcher& starter, side_record& member) noexcept;
    void leave(side_record& member) noexcept;
    void stop_members() noexcept;

    std::shared_ptr<dispatcher> owner_;
    list<side_record, member_tag> members_;
    std::size_t size_ = 0;
    bool serves_peer_ = false;
    drain_gate gate_;
};

} // namespace act::detail
