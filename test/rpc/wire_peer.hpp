// The far end of a connection as a bare socket, to say and see exact bytes.
#pragma once

#include "service_fixture.hpp"

#include <asio/local/connect_pair.hpp>

namespace act::test {

inline constexpr msgpack::type::nil_t wire_nil{};

class wire_peer {
public:
    using socket_type = asio::local::stream_protocol::socket;

    explicit wire_peer(loop_fixture& test) : test_{test}, socket_{test.io}, other_end_{test.io}
    {
        asio::local::connect_pair(socket_, other_end_);
        socket_.non_blocking(true);
    }

    wire_peer(loop_fixture& test, rpc::server& server) : wire_peer{test}
    {
        server.adopt(other_end());
    }

    /// For a client or a server to run on.
    std::unique_ptr<transport> other_end() { return make_transport(std::move(other_end_)); }

    void shrink_other_ends_buffer() { other_end_.set_option(socket_type::send_buffer_size{1}); }
    void end_output() { socket_.shutdown(socket_type::shutdown_send); }

    /// Sends what the socket takes now, and removes that from `bytes`. An error drops the rest.
    void send_some(std::string_view& bytes)
    {
        asio_error_code error;
        const std::size_t sent = socket_.write_some(asio::buffer(bytes), error);
        bytes.remove_prefix(error && error != asio::error::would_block ? bytes.size() : sent);
    }

    void send(std::string_view bytes)
    {
        test_.run_until([&] {
            send_some(bytes);
            return bytes.empty();
        });
    }

    void send(const rpc::value& message) { send(message.bytes()); }

    rpc::value next()
    {
        std::size_t size = 0;
        test_.run_until([&] {
            read();
            size = first_size();
            return size != 0 || ended_;
        });
        REQUIRE(size != 0);
        rpc::value message{rpc::value_view::trust(std::string_view{input_}.substr(0, size))};
        input_.erase(0, size);
        return message;
    }

    void expect(const rpc::value& wanted)
    {
        const rpc::value message = next();
        REQUIRE(message.to_string() == wanted.to_string());
        CHECK(message.bytes() == wanted.bytes());
    }

    /// Takes the next message, a request in the standard shape, and returns its msgid.
    std::uint64_t expect_request(std::string_view method, const rpc::value& params)
    {
        const rpc::value message = next();
        const auto id = message.as<std::vector<rpc::value>>().at(1).as<std::uint64_t>();
        REQUIRE(message.to_string() == array_of(0, id, method, params).to_string());
        return id;
    }

    /// The same for the hello, whose arguments are the version and four for each call behind it.
    std::uint64_t expect_hello(std::vector<rpc::value>* arguments = nullptr)
    {
        const rpc::value message = next();
        const auto parts = message.as<std::vector<rpc::value>>();
        const auto id = parts.at(1).as<std::uint64_t>();
        REQUIRE(message.to_string() == array_of(0, id, "act.hello", parts.at(3)).to_string());
        const auto given = parts[3].as<std::vector<rpc::value>>();
        REQUIRE(given.size() % 4 == 1);
        CHECK(given[0].as<int>() == 1);
        if (arguments != nullptr) {
            *arguments = given;
        }
        return id;
    }

    /// The other end closes with nothing more said.
    void expect_end()
    {
        test_.run_until([&] {
            read();
            return ended_;
        });
        CHECK(input_.empty());
    }

    /// Nothing has been said to this peer but what it has taken.
    void expect_silence()
    {
        send(array_of(0, 9999, "add", array_of(1, 2)));
        expect(array_of(1, 9999, wire_nil, 3));
    }

    void greet()
    {
        send(array_of(0, 1, "act.hello", array_of(1)));
        expect(array_of(1, 1, wire_nil, "act/1"));
    }

private:
    void read()
    {
        std::array<char, 16384> bytes; // NOLINT(*-member-init)
        asio_error_code error;
        input_.append(bytes.data(), socket_.read_some(asio::buffer(bytes), error));
        ended_ = error && error != asio::error::would_block;
    }

    /// Zero unless a whole message has come. msgpack-cxx judges that, and not the code under test.
    [[nodiscard]] std::size_t first_size() const
    {
        msgpack::null_visitor ignored;
        std::size_t size = 0;
        return msgpack::parse(input_.data(), input_.size(), size, ignored) ? size : 0;
    }

    loop_fixture& test_;
    socket_type socket_;
    socket_type other_end_;
    std::string input_;
    bool ended_ = false;
};

} // namespace act::test
