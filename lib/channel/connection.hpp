#pragma once

#include "peer_watch.hpp"

#include <act/channel/detail/link.hpp>
#include <act/core/detail/process_epoch.hpp>

namespace act::detail {

/// Moves a multiplexer's bytes over one transport, from its handshake to its close.
class connection final : public multiplexer::carrier,
                         public transport::client,
                         public std::enable_shared_from_this<connection> {
public:
    /// Told of the two ends of a connection, in this order.
    struct observer {
        /// The multiplexer no longer has this carrier. The flag says whether the peer ever spoke,
        /// and let this side log in.
        unique_function<void(bool)> on_detached;
        /// The transport is closed.
        unique_function<void()> on_released;
    };

    connection(const initiator& loop, std::shared_ptr<multiplexer> line,
               std::unique_ptr<transport> connected, observer told);
    connection(const connection&) = delete;
    connection& operator=(const connection&) = delete;
    ~connection();

    void start();

    void attend() override;
    void wake() override;
    void close() override;
    void drop(act::error reason) override;
    [[nodiscard]] bool could_answer(std::uint64_t id) const noexcept override;

private:
    enum class stage : std::uint8_t {
        handshaking,
        /// Ready, and the multiplexer will be told in the next turn.
        opening,
        open,
        /// The input has ended, and replies that are ready get their turn.
        ending,
        /// Detached from the multiplexer, and sending what is left.
        closing,
        released,
    };

    void completed(step which, act::error error, std::size_t bytes) override;
    [[nodiscard]] const asio::any_io_executor& executor() const noexcept override;
    [[nodiscard]] transport::handler handler_for(step which);

    void open();
    void on_timer();
    [[nodiscard]] bool is_idle_client() const noexcept;

    void write();
    void on_write(act::error error, std::size_t bytes);

    void update_reading();
    void read_last_input();
    void read();
    void on_read(act::error error, std::size_t bytes);
    void take_input();

    void watch();
    void check_peer();
    [[nodiscard]] bool holds_large_buffers() const noexcept;

    void finish(act::error reason);
    void detach(act::error reason, byte_buffer* unsent);
    void linger();
    void release();
    void leave_to_parent();

    initiator loop_;
    std::shared_ptr<multiplexer> line_;
    std::unique_ptr<transport> transport_;
    observer observer_;
    stage stage_ = stage::handshaking;

    byte_buffer input_;
    /// Takes what arrives while closing, when the multiplexer may still be looking at `input_`.
    byte_buffer discarded_;
    std::size_t read_size_;
    bool reading_ = false;
    bool input_ended_ = false;
    /// Whole frames wait in `input_` until the peer reads its replies.
    bool held_back_ = false;
    /// Not reading for lack of interest, so that `io.run()` can return.
    bool resting_ = false;
    bool ever_heard_ = false;
    /// When input last left nothing in flight.
    time_point idle_since_;

    byte_buffer output_;
    /// What was still queued when closing began.
    byte_buffer last_output_;
    std::size_t written_ = 0;
    bool writing_ = false;
    /// Set once the peer takes no more, while its last messages are read.
    act::error write_error_;
    /// While closing, since the peer last took anything.
    clock::duration lingered_for_{};

    peer_watch peer_;

    /// For the present stage: its deadline, or its next step.
    alarm timer_;
    alarm watch_;
    /// A connection that is closing has no owner but its own pending operations.
    alarm loop_gone_;

    process_epoch epoch_;
    std::shared_ptr<void> fork_watch_;
};

} // namespace act::detail
