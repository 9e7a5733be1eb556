// XPUB and SUB over inproc. With ZMQ_XPUB_NODROP a full queue blocks the publisher, as act's does.

#include "harness/sides.hpp"
#include "topics/stream.hpp"

#include <zmq.hpp>

#include <vector>

namespace bench::topics {
namespace {

constexpr auto address = "inproc://stream";

/// Reads up to the empty message that ends the stream, and gives the count before it.
std::uint64_t receive_all(std::vector<zmq::socket_t>& sockets, const stream& shape)
{
    zmq::message_t message;
    for (std::uint64_t number = 0;; ++number) {
        std::size_t ended = 0;
        for (zmq::socket_t& socket : sockets) {
            check(socket.recv(message).has_value(), "a receive failed");
            if (message.empty()) {
                ++ended;
            } else {
                check_message(shape, number, {message.data<std::byte>(), message.size()});
            }
        }
        if (ended != 0) {
            check(ended == sockets.size(), "the last messages are lost");
            return number;
        }
    }
}

} // namespace

void zeromq(trial& run, const stream& shape)
{
    zmq::context_t context{0};
    zmq::socket_t publisher{context, zmq::socket_type::xpub};
    publisher.set(zmq::sockopt::xpub_nodrop, true);
    publisher.set(zmq::sockopt::xpub_verbose, true);
    publisher.bind(address);
    std::vector<zmq::socket_t> subscribers;
    for (std::size_t count = 0; count < shape.subscribers; ++count) {
        zmq::socket_t& added = subscribers.emplace_back(context, zmq::socket_type::sub);
        added.connect(address);
        added.set(zmq::sockopt::subscribe, "");
        zmq::message_t subscription;
        check(publisher.recv(subscription).has_value(), "a subscription did not arrive");
    }

    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    run_sides(
        [&] {
            try {
                received = receive_all(subscribers, shape);
            } catch (...) {
                context.shutdown();
                throw;
            }
        },
        [&] {
            std::uint64_t number = 0;
            do {
                zmq::message_t message{shape.size};
                write_message(shape, number++, {message.data<std::byte>(), message.size()});
                check(publisher.send(message, zmq::send_flags::none).has_value(), "a send failed");
            } while (run.count());
            sent = number;
        },
        [&] { publisher.send(zmq::message_t{}, zmq::send_flags::none); });
    check(received == sent, "the last messages are lost");
}

} // namespace bench::topics
