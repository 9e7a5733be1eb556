#include "alpn.hpp"
#include "read_certificate.hpp"
#include "sockets.hpp"

#include <act/asio.hpp>
#include <act/channel/options.hpp>

#include ACT_ASIO_HEADER(ip/address.hpp)
#include ACT_ASIO_HEADER(post.hpp)
#include ACT_ASIO_HEADER(read_until.hpp)
#include ACT_ASIO_HEADER(ssl/error.hpp)
#include ACT_ASIO_HEADER(ssl/stream.hpp)
#include <fmt/format.h>

#include <stdexcept>

namespace act {
namespace {

using ssl_stream = asio::ssl::stream<stream_socket>;

constexpr std::size_t longest_first_line = std::size_t{1} << 20;

class tls_transport final : public detail::socket_transport<ssl_stream> {
public:
    tls_transport(stream_socket socket, const channel_options& chosen,
                  ssl_stream::handshake_type role)
        : socket_transport{std::move(socket), chosen.tls.context()},
          role_{role},
          awaits_first_line_{chosen.tls.awaits_first_line()}
    {
        if (!chosen.alpn.empty()) {
            detail::use_alpn(stream().native_handle(), chosen.alpn, alpn_);
        }
    }

    void expect_name(std::string name)
    {
        if (name.ends_with('.')) { // Certificates and SNI leave out the dot of an absolute name.
            name.pop_back();
        }
        SSL* const session = stream().native_handle();
        asio_error_code not_numeric;
        asio::ip::make_address(name, not_numeric);
        // SSL_set1_host takes addresses too, but only a name may be sent as SNI.
        if (name.empty() || SSL_set1_host(session, name.c_str()) != 1 ||
            (not_numeric && SSL_set_tlsext_host_name(session, name.c_str()) != 1)) {
            throw std::invalid_argument{fmt::format("{:?} cannot be a TLS server's name", name)};
        }
    }

    bool async_handshake(const handler& done) override
    {
        if (role_ == ssl_stream::server) {
            check_first_byte(done);
        } else if (awaits_first_line_) {
            read_first_line(done);
        } else {
            handshake(done);
        }
        return true;
    }

    // Frames show where a stream was cut, so a missing close_notify is an ordinary end.
    void async_read_some(asio::mutable_buffer into, handler done) override
    {
        if (!first_line_.empty()) [[unlikely]] {
            const std::size_t size = asio::buffer_copy(into, asio::buffer(first_line_));
            first_line_.erase(0, size);
            asio::post(done.get_executor(), [done, size] { done({}, size); });
            return;
        }
        stream().async_read_some(
            into, [done = std::move(done)](act::error error, std::size_t bytes) {
                done(error == asio::ssl::error::stream_truncated ? asio::error::eof : error, bytes);
            });
    }

    std::optional<certificate> peer_certificate() override
    {
        // To parse it takes longer than many calls, and a check may ask for each.
        if (!certificate_) {
            certificate_ = detail::verified_certificate(stream().native_handle());
        }
        return certificate_;
    }

private:
    // Asio's `async_shutdown` would send this in a later turn, and then wait for the peer's.
    std::string closing_message() override
    {
        SSL* const session = stream().native_handle();
        BIO* const output = SSL_is_init_finished(session) == 1 ? BIO_new(BIO_s_mem()) : nullptr;
        if (output == nullptr) {
            return {};
        }
        SSL_set0_wbio(session, output);
        SSL_shutdown(session);
        ERR_clear_error();
        std::string close_notify(BIO_ctrl_pending(output), '\0');
        BIO_read(output, close_notify.data(), static_cast<int>(close_notify.size()));
        return close_notify;
    }

    // OpenSSL takes a plain MessagePack-RPC request for the start of a long SSLv2 hello, and waits.
    void check_first_byte(const handler& done)
    {
        stream().next_layer().async_receive(
            asio::buffer(&first_byte_, 1), stream_socket::message_peek,
            [this, done](act::error error, std::size_t /*bytes*/) {
                if (!error && first_byte_ != SSL3_RT_HANDSHAKE) {
                    error = explain(errc::malformed, "the peer does not speak TLS");
                }
                error ? done(with_cause(error)) : handshake(done);
            });
    }

    void read_first_line(const handler& done)
    {
        asio::async_read_until(
            stream().next_layer(), asio::dynamic_buffer(first_line_, longest_first_line), '\n',
            [this, done](act::error error, std::size_t size) {
                if (error == asio::error::not_found) {
                    error = explain(errc::too_large, "the server's first line is over 1 MiB");
                } else if (!error && size != first_line_.size()) {
                    // They would pass for input that came through TLS.
                    error = explain(errc::malformed, "the server sent more than its first line");
                }
                error ? done(with_cause(error)) : handshake(done);
            });
    }

    void handshake(const handler& done)
    {
        stream().async_handshake(
            role_, [this, done](act::error error) { done(error ? with_cause(error) : error); });
    }

    act::error with_cause(act::error error)
    {
        const long verify_result = SSL_get_verify_result(stream().native_handle());
        return explain(errc::disconnected,
                       fmt::format("the TLS handshake failed: {}",
                                   verify_result != X509_V_OK
                                       ? X509_verify_cert_error_string(verify_result)
                                       : error.message()));
    }

    ssl_stream::handshake_type role_;
    bool awaits_first_line_;
    unsigned char first_byte_ = 0;
    std::string first_line_;
    std::string alpn_;
    std::optional<certificate> certificate_;
};

} // namespace

std::unique_ptr<transport> detail::tls_server_transport(stream_socket socket,
                                                        const channel_options& chosen)
{
    return std::make_unique<tls_transport>(std::move(socket), chosen, ssl_stream::server);
}

std::unique_ptr<transport> detail::tls_client_transport(stream_socket socket,
                                                        const channel_options& chosen,
                                                        const std::string& host)
{
    auto client = std::make_unique<tls_transport>(std::move(socket), chosen, ssl_stream::client);
    client->expect_name(chosen.tls.server_name().empty() ? host : chosen.tls.server_name());
    return client;
}

} // namespace act
