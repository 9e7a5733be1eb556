#pragma once

#include "nats/payload.hpp"
#include "nats/port.hpp"

#include <act/channel/transport.hpp>
#include <act/rpc/detail/wire.hpp>

#include <asio/steady_timer.hpp>

#include <optional>
#include <string>

namespace act::nats::detail {

/// A transport that is itself the session's peer: it turns the session's frames into letters, and
/// letters into frames. So all that a client or server does is the same on NATS as on a socket.
class translator : public transport {
public:
    void async_read_some(asio::mutable_buffer into, handler done) final;
    void async_write_some(asio::const_buffer from, handler done) final;
    void cancel() noexcept final;
    void close() noexcept final;
    /// A connection asks this only while it closes, and once it has written all.
    [[nodiscard]] bool is_delivered() noexcept final;
    [[nodiscard]] endpoint remote() const final;

protected:
    /// The session's frames, taken apart.
    struct frame_out {
        rpc::detail::wire::message_type type{};
        std::uint64_t id = 0;
        std::string_view method;
        /// The params or the result.
        std::string_view value;
        act::error error;
        time_point deadline = time_point::max();
    };

    translator(const initiator& loop, const broker& through, std::string subject,
               const rpc::options& bounds);

    virtual void on_frame(const frame_out& sent) = 0;
    /// After the last frame of a write. True holds the next write until the port is settled.
    virtual bool on_written() = 0;
    /// Takes in letters, and writes to `input()`.
    virtual void on_news() = 0;
    /// Before each wait for more input.
    virtual void on_read() {}
    /// Ends all that is under way. It is called again and again, until the port is settled.
    virtual void wind_up() = 0;
    [[nodiscard]] virtual bool has_wound_up() const noexcept { return true; }

    /// Gives the session the end of its input.
    void hang_up();

    [[nodiscard]] const initiator& loop() const noexcept { return loop_; }
    [[nodiscard]] const std::string& subject() const noexcept { return subject_; }
    /// `SUBJECT.method`, until the next call.
    [[nodiscard]] std::string_view subject_for(std::string_view method);
    [[nodiscard]] port& way() noexcept { return *port_; }
    [[nodiscard]] const port& way() const noexcept { return *port_; }
    [[nodiscard]] std::size_t max_queued() const noexcept { return max_queued_; }
    [[nodiscard]] bool is_closed() const noexcept { return !port_; }

    [[nodiscard]] byte_buffer& input() noexcept { return input_; }
    [[nodiscard]] bool is_starved() const noexcept
    {
        return reading_.is_parked() && input_.empty();
    }
    void input_error(std::uint64_t id, act::error error);

    payload_check check_payload;

private:
    /// Keeps a handler where Asio can see it: it counts as work, and goes with the io_context.
    class parking {
    public:
        explicit parking(const initiator& loop) : timer_{loop.get_executor(), time_point::max()} {}

        [[nodiscard]] bool is_parked() const noexcept { return is_parked_; }
        void park(handler done);
        /// Does nothing unless a handler is parked.
        void release(act::error error, std::size_t bytes);

    private:
        asio::steady_timer timer_;
        bool is_parked_ = false;
        act::error error_;
        std::size_t bytes_ = 0;
    };

    void take_news();
    void feed_reader();

    initiator loop_;
    std::string subject_;
    std::string scratch_;
    std::size_t max_message_;
    std::size_t max_queued_;

    byte_buffer input_;
    std::size_t input_read_ = 0;
    bool has_hung_up_ = false;
    asio::mutable_buffer read_into_;
    parking reading_;
    std::size_t held_write_ = 0;
    parking writing_;

    std::optional<port> port_;
};

} // namespace act::nats::detail
