#pragma once

#include "memory_watch.hpp"
#include "peer_watch.hpp"

#include <act/channel/detail/link.hpp>
#include <act/core/detail/process_epoch.hpp>

namespace act::detail {

/// Moves a multiplexer's bytes over one transport, from its handshake to its close.
class connection final : public multiplexer::io_driver,
                         public transport::client,
                         public std::enable_shared_from_this<connection> {
public:
    /// Hears of the two steps in which a connection ends, in this order.
    struct observer {
        /// The multiplexer no longer uses this connection. The flag says whether it was healthy:
        /// the peer sent something, and any login succeeded.
        unique_function<void(bool)> on_detached;
        /// The transport is closed.
        unique_function<void()> on_released;
    };

    connection(const initiator& loop, std::shared_ptr<multiplexer> mux,
               std::unique_ptr<transport> connected, observer notify);
    connection(const connection&) = delete;
    connection& operator=(const connection&) = delete;
    ~connection();

    void start();

    void flush() override;
    void check_peer_closed() override;
    void close() override;
    void drop(act::error reason) override;
    [[nodiscard]] bool could_answer(std::uint64_t id) const noexcept override;
    [[nodiscard]] std::optional<certificate> peer_certificate() override
    {
        return transport_->peer_certificate();
    }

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

    void move_bytes();
    void write();
    void on_write(act::error error, std::size_t bytes);

    void update_reading();
    void read_last_input();
    void read();
    void on_read(act::error error, std::size_t bytes);
    [[nodiscard]] std::size_t largest_read() noexcept;
    void note_arrival(bool has_more);
    void take_input();

    void watch();
    void check_liveness();

    [[nodiscard]] bool holds_large_buffers() const noexcept;
    void count_buffers();
    void check_memory();
    void trim_buffers();

    void finish(act::error reason);
    void detach(act::error reason, byte_buffer* unsent);
    void linger();
    void release();
    void leave_to_parent();

    initiator loop_;
    std::shared_ptr<multiplexer> mux_;
    std::unique_ptr<transport> transport_;
    observer observer_;
    stage stage_ = stage::handshaking;

    byte_buffer input_;
    /// Takes what arrives while closing, when the multiplexer may still be looking at `input_`.
    byte_buffer discarded_;
    std::size_t read_size_;
    bool reading_ = false;
    bool input_ended_ = false;
    /// Whole frames wait in `input_` until the peer reads its replies, or the codec resumes.
    bool input_blocked_ = false;
    /// No input is wanted, so no read is pending and `io.run()` can return.
    bool reads_paused_ = false;
    bool has_received_ = false;
    std::size_t read_room_ = 0;
    time_point last_read_;
    /// When the last call in flight was answered.
    time_point idle_since_;

    byte_buffer output_;
    /// What was still queued when closing began.
    byte_buffer last_output_;
    std::size_t written_ = 0;
    bool writing_ = false;
    /// A write has failed. The connection lasts until the peer's last messages have been read.
    act::error write_error_;
    /// While closing, the time since a write last made progress.
    clock::duration lingered_for_{};

    peer_watch peer_;
    memory_watch memory_;

    /// For the present stage: its deadline, or its next step.
    alarm timer_;
    alarm watch_;
    alarm memory_check_;
    /// Asks again whether the input buffer may grow.
    alarm memory_retry_;
    /// Once the proactor is gone, a pending read or write would keep `io.run()` going.
    alarm loop_closing_;

    process_epoch epoch_;
    std::shared_ptr<void> fork_watch_;
};

} // namespace act::detail
