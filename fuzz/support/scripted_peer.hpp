#pragma once

#include "support/require.hpp"

#include <act/channel/transport.hpp>

#include <asio/error.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>

#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace act::fuzz {

/// The far end of a connection, in memory. It must outlive the transport that it gives.
class scripted_peer {
public:
    explicit scripted_peer(asio::io_context& io) noexcept : io_{io} {}

    [[nodiscard]] std::unique_ptr<transport> connect() { return std::make_unique<near_end>(*this); }

    void send(std::string_view bytes) { sent_ += bytes; }
    void hang_up() noexcept { hung_up_ = true; }
    void set_reading(bool reading) noexcept { reading_ = reading; }

    /// Runs the loop, and moves bytes, until nothing more happens.
    void settle()
    {
        do {
            io_.restart();
            io_.poll();
        } while (finish_write() || finish_read());
    }

    [[nodiscard]] const std::string& sent() const noexcept { return sent_; }
    [[nodiscard]] const std::string& received() const noexcept { return received_; }
    [[nodiscard]] bool is_closed() const noexcept { return closed_; }

private:
    using pending = std::optional<transport::handler>;

    class near_end final : public transport {
    public:
        explicit near_end(scripted_peer& far) noexcept : far_{far} {}

        void async_read_some(asio::mutable_buffer into, handler done) override
        {
            require(!far_.read_, "one read is pending at most");
            far_.into_ = into;
            far_.read_ = std::move(done);
        }

        void async_write_some(asio::const_buffer from, handler done) override
        {
            require(!far_.write_, "one write is pending at most");
            far_.from_ = from;
            far_.write_ = std::move(done);
        }

        void cancel() noexcept override { far_.finish(far_.read_, asio::error::operation_aborted); }

        void close() noexcept override
        {
            far_.closed_ = true;
            cancel();
            far_.finish(far_.write_, asio::error::operation_aborted);
        }

    private:
        scripted_peer& far_;
    };

    void finish(pending& operation, act::error error, std::size_t bytes = 0)
    {
        if (operation) {
            asio::post(
                io_, [done = *std::exchange(operation, {}), error, bytes] { done(error, bytes); });
        }
    }

    bool finish_write()
    {
        if (!write_ || !reading_) {
            return false;
        }
        received_.append(static_cast<const char*>(from_.data()), from_.size());
        finish(write_, {}, from_.size());
        return true;
    }

    bool finish_read()
    {
        if (!read_ || (taken_ == sent_.size() && !hung_up_)) {
            return false;
        }
        const std::size_t bytes = asio::buffer_copy(into_, asio::buffer(sent_) + taken_);
        taken_ += bytes;
        finish(read_, bytes == 0 ? asio::error::eof : act::error{}, bytes);
        return true;
    }

    asio::io_context& io_;
    pending read_;
    pending write_;
    asio::mutable_buffer into_;
    asio::const_buffer from_;
    std::string sent_;
    std::size_t taken_ = 0;
    std::string received_;
    bool reading_ = true;
    bool hung_up_ = false;
    bool closed_ = false;
};

} // namespace act::fuzz
