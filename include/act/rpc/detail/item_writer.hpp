#pragma once

#include <act/proactor/initiator.hpp>
#include <act/rpc/detail/payload.hpp>

#include <list>
#include <memory>
#include <optional>

namespace act::rpc::detail {

/// A protocol's end of an `item_writer`. It calls `item_writer::on_room` once it has room again.
class item_sink {
public:
    virtual ~item_sink() = default;

    [[nodiscard]] virtual bool has_room() = 0;
    /// After an error nothing was sent.
    [[nodiscard]] virtual act::error send(payload item) = 0;
    /// Says that no item follows. False if that too must wait.
    [[nodiscard]] virtual bool finish() { return true; }
};

/// The sending end of a stream, without its type: it holds the writes that wait for room. It
/// belongs to the loop's thread, and runs no user's code.
class item_writer : public std::enable_shared_from_this<item_writer> {
public:
    explicit item_writer(initiator loop) noexcept : loop_{std::move(loop)} {}

    [[nodiscard]] const initiator& loop() const noexcept { return loop_; }

    void write(ticket<void> written, payload item);
    /// Ends the stream after the writes that wait.
    void finish();

    // For whoever takes the items

    /// Until then, writes wait. A call that is sent again gives another sink.
    void attach(std::unique_ptr<item_sink> sink) noexcept { sink_ = std::move(sink); }
    void on_room();
    /// The call has ended with `outcome`. Writes fail from now on.
    void close(const act::error& outcome) noexcept;

private:
    struct waiting_write {
        ticket<void> written;
        byte_buffer item;
    };

    initiator loop_;
    std::unique_ptr<item_sink> sink_;
    std::list<waiting_write> waiting_;
    /// Set once no more writes are taken.
    act::error refusal_;
    bool must_finish_ = false;
};

} // namespace act::rpc::detail
