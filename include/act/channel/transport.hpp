#pragma once

#include <act/asio.hpp>
#include <act/channel/certificate.hpp>
#include <act/channel/endpoint.hpp>
#include <act/core/error.hpp>
#include <act/core/timeout.hpp>

#include ACT_ASIO_HEADER(any_io_executor.hpp)
#include ACT_ASIO_HEADER(buffer.hpp)

#include <cstddef>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

namespace act {

/// What a channel runs on. At most one read and one write are pending at a time.
class transport {
public:
    /// Receives the completions.
    class client {
    public:
        enum class step : std::uint8_t { handshake, read, write };

        virtual void completed(step which, act::error error, std::size_t bytes) = 0;
        [[nodiscard]] virtual const asio::any_io_executor& executor() const noexcept = 0;

    protected:
        ~client() = default;
    };

    /// An Asio handler. It keeps the transport and the buffer alive.
    class handler {
    public:
        using executor_type = asio::any_io_executor;

        handler(std::shared_ptr<client> to, client::step which) noexcept
            : client_{std::move(to)}, step_{which}
        {
        }

        [[nodiscard]] executor_type get_executor() const noexcept { return client_->executor(); }

        void operator()(act::error error, std::size_t bytes = 0) const
        {
            client_->completed(step_, error, bytes);
        }

    private:
        std::shared_ptr<client> client_;
        client::step step_;
    };

    transport() = default;
    transport(const transport&) = delete;
    transport& operator=(const transport&) = delete;
    virtual ~transport() = default;

    /// False if there is no handshake to make, and `done` will not be called.
    virtual bool async_handshake(const handler& /*done*/) { return false; }
    virtual void async_read_some(asio::mutable_buffer into, handler done) = 0;
    virtual void async_write_some(asio::const_buffer from, handler done) = 0;

    /// Aborts the pending read, losing nothing. No write is pending.
    virtual void cancel() noexcept = 0;
    virtual void close() noexcept = 0;
    /// Comes before `close` in the child of a `fork`, which must not disturb the parent's use.
    virtual void disown() noexcept {}

    /// Whether the peer is known to have closed, without reading.
    [[nodiscard]] virtual bool peer_has_closed() noexcept { return false; }
    /// For how long the input that was just read had been waiting, at least.
    [[nodiscard]] virtual clock::duration input_age() noexcept { return {}; }
    /// Tells the peer at once that nothing more will be written. No write is pending. It is called
    /// again for as long as it returns false.
    [[nodiscard]] virtual bool end_output() { return true; }
    /// Whether closing now can lose nothing that was written.
    [[nodiscard]] virtual bool is_delivered() noexcept { return true; }
    /// Whether the datagram that was read last came to the port that the request `id` left from.
    [[nodiscard]] virtual bool could_answer(std::uint64_t /*id*/) const noexcept { return true; }
    [[nodiscard]] virtual endpoint remote() const { return {}; }
    /// Empty unless a handshake has verified one.
    [[nodiscard]] virtual std::optional<certificate> peer_certificate() { return {}; }
};

/// Any connected Asio stream as a transport.
template <class Stream>
class stream_transport : public transport {
public:
    template <class... Args>
    explicit stream_transport(Args&&... args) : stream_(std::forward<Args>(args)...)
    {
    }

    void async_read_some(asio::mutable_buffer into, handler done) override
    {
        stream_.async_read_some(into, std::move(done));
    }

    void async_write_some(asio::const_buffer from, handler done) override
    {
        stream_.async_write_some(from, std::move(done));
    }

    void cancel() noexcept override
    {
        asio_error_code ignored;
        stream_.lowest_layer().cancel(ignored);
    }

    void close() noexcept override
    {
        asio_error_code ignored;
        stream_.lowest_layer().close(ignored);
    }

protected:
    [[nodiscard]] Stream& stream() noexcept { return stream_; }

private:
    Stream stream_;
};

template <class Stream>
[[nodiscard]] std::unique_ptr<transport> make_transport(Stream connected)
{
    return std::make_unique<stream_transport<Stream>>(std::move(connected));
}

} // namespace act
