// Two DEALER sockets. ZeroMQ has no correlation and no deadline for a message, so it does less work
// than the others: replies come in order, under one receive timeout.

#include "calls/contenders.hpp"
#include "calls/messages.hpp"
#include "calls/window.hpp"
#include "harness/check.hpp"
#include "harness/sides.hpp"

#include <zmq.hpp>

#include <chrono>
#include <future>
#include <string>

namespace bench::calls {
namespace {

// A context starts its I/O thread with its first socket, so each side makes its own on its core.
zmq::socket_t make_dealer(zmq::context_t& context)
{
    zmq::socket_t socket{context, zmq::socket_type::dealer};
    socket.set(zmq::sockopt::linger, 0);
    // The window is the bound; the default of 1000 messages would narrow it.
    socket.set(zmq::sockopt::sndhwm, 0);
    socket.set(zmq::sockopt::rcvhwm, 0);
    return socket;
}

void serve_dealer(zmq::context_t& context, std::promise<std::string> address)
try {
    auto socket = make_dealer(context);
    socket.bind("tcp://127.0.0.1:*");
    address.set_value(socket.get(zmq::sockopt::last_endpoint));
    zmq::message_t message;
    while (socket.recv(message)) {
        socket.send(message, zmq::send_flags::none);
    }
} catch (const zmq::error_t& error) {
    if (error.num() != ETERM) {
        throw;
    }
}

template <class Message>
void call_dealer(const std::string& address, Message& message, window& calls)
{
    zmq::context_t context;
    auto socket = make_dealer(context);
    socket.set(zmq::sockopt::rcvtimeo,
               static_cast<int>(std::chrono::milliseconds{deadline}.count()));
    socket.connect(address);

    const auto call = [&] { socket.send(zmq::buffer(message.encoded_request(calls.next_call()))); };
    for (std::size_t i = 0; i < calls.size(); ++i) {
        call();
    }
    zmq::message_t reply;
    for (std::uint64_t oldest = 0; !calls.drained(); ++oldest) {
        check(socket.recv(reply).has_value(), "a call timed out");
        message.check_encoded_reply(oldest, reply.to_string_view());
        if (calls.finish(oldest)) {
            call();
        }
    }
}

} // namespace

void zeromq(const scenario& setup, window& calls)
{
    zmq::context_t server_context;
    std::promise<std::string> bound;
    auto address = bound.get_future();
    run_sides([&] { serve_dealer(server_context, std::move(bound)); },
              [&] {
                  with_message(setup,
                               [&](auto message) { call_dealer(address.get(), message, calls); });
              },
              [&] { server_context.shutdown(); });
}

} // namespace bench::calls
