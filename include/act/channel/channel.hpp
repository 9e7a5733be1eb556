#pragma once

#include <act/channel/detail/kept_request.hpp>
#include <act/channel/detail/link.hpp>
#include <act/proactor/detail/await_safety.hpp>
#include <act/services/detail/service_handle.hpp>

#include <concepts>
#include <memory>
#include <utility>

namespace act {

/// A client for any request-and-reply protocol: `Codec` (see `act::codec`) gives the bytes, and the
/// channel gives correlation, batching, deadlines, back-pressure and reconnection.
///
/// It belongs to the loop's thread. It keeps `io.run()` going only while it has work.
template <std::derived_from<codec> Codec>
class channel {
    using multiplexer_type = coded_multiplexer<Codec>;

public:
    /// Starts to connect. Calls may be made at once.
    template <class... CodecArgs>
    channel(const initiator& loop, const endpoint& remote, channel_options options = {},
            CodecArgs&&... codec_args)
        : handle_{loop, *this},
          mux_{std::make_shared<multiplexer_type>(loop, std::move(options), framing_for(remote),
                                                  std::forward<CodecArgs>(codec_args)...)},
          link_{detail::dial(loop, mux_, remote)}
    {
    }

    /// Runs on a stream that is already connected (see `make_transport`), and closes with it.
    template <class... CodecArgs>
    channel(const initiator& loop, std::unique_ptr<transport> connected,
            channel_options options = {}, CodecArgs&&... codec_args)
        : handle_{loop, *this},
          mux_{std::make_shared<multiplexer_type>(loop, std::move(options),
                                                  multiplexer::framing::stream,
                                                  std::forward<CodecArgs>(codec_args)...)},
          link_{detail::attach(loop, mux_, std::move(connected))}
    {
    }

    channel(const channel&) = delete;
    channel& operator=(const channel&) = delete;
    ~channel()
    {
        handle_.reset();
        close();
    }

    using executor_type = initiator::executor_type;

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return handle_.loop().get_executor();
    }

    /// Signature: `void(std::error_code, T)`. The request is encoded or copied before this returns,
    /// and so is what its string views and spans show. A cancel or timeout ends the call at once; a
    /// request that is still queued is then never sent, and the reply to one that was sent is read
    /// and refused. Cancellation: terminal only, since the server may have acted.
    template <class T, class Request, class Token = default_token>
    auto async_call(Request&& request, Token&& token = {})
    {
        detail::require_await_safe<Token, Request>();
        return handle_.template async<T, terminal_only>(
            std::forward<Token>(token),
            [](channel& self, ticket<T> caller, const auto& given) {
                self.call(std::move(caller), detail::content_of(given));
            },
            static_cast<detail::request_for<Token, Request>>(std::forward<Request>(request)));
    }

    /// The same for a ticket of this loop that is handed down a forwarded chain.
    template <class T, class Request>
    void call(ticket<T> caller, const Request& request)
    {
        caller.default_label("channel call");
        mux_->call(std::move(caller), request);
    }

    /// Ends the calls in flight as `errc::disconnected`, as it will all later ones.
    void close() { mux_->close(); }

    [[nodiscard]] bool is_connected() const noexcept { return mux_->is_open(); }
    /// Why the last connection ended or could not be made.
    [[nodiscard]] act::error close_reason() const noexcept { return mux_->close_reason(); }
    /// Replies that were late, repeated or never asked for.
    [[nodiscard]] std::uint64_t strays() const noexcept { return mux_->strays(); }

    [[nodiscard]] Codec& codec() const noexcept { return mux_->codec(); }
    [[nodiscard]] const std::shared_ptr<multiplexer_type>& line() const noexcept { return mux_; }

private:
    static multiplexer::framing framing_for(const endpoint& remote) noexcept
    {
        return remote.over() == endpoint::protocol::udp ? multiplexer::framing::datagrams
                                                        : multiplexer::framing::stream;
    }

    detail::service_handle<channel> handle_;
    std::shared_ptr<multiplexer_type> mux_;
    detail::link link_;
};

} // namespace act
