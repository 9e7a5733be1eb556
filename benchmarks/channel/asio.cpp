// A Redis client as it is usually written on Asio: a queue of callbacks with a timer each, and one
// write for each command. The batched one gathers the commands that queue up behind a write.

#include "channel/contenders.hpp"
#include "harness/numbered_window.hpp"

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>

#include <array>
#include <charconv>
#include <deque>
#include <functional>
#include <string>

namespace bench::channel {
namespace {

class asio_client {
public:
    asio_client(trial& run, std::uint16_t port, std::size_t in_flight, bool batches)
        : window_{run, in_flight}, batches_{batches}
    {
        socket_.connect({asio::ip::address_v4::loopback(), port});
        socket_.set_option(asio::ip::tcp::no_delay{true});
        for (std::size_t started = 0; started < in_flight; ++started) {
            call();
        }
    }

    void run()
    {
        read();
        io_.run();
        window_.check_drained();
    }

private:
    struct pending_call {
        asio::steady_timer timer;
        std::function<void(std::uint64_t)> on_reply;
    };

    void call()
    {
        pending_.push_back({asio::steady_timer{io_, deadline},
                            [this, expected = window_.start() + 1](std::uint64_t number) {
                                check(number == expected, "a reply reached the wrong caller");
                                if (window_.finish()) {
                                    call();
                                }
                            }});
        pending_.back().timer.async_wait(
            [](std::error_code cancelled) { check(static_cast<bool>(cancelled), "timed out"); });
        // The first in the queue is being written.
        if (!batches_ || outbox_.size() < 2) {
            outbox_.emplace_back();
        }
        outbox_.back() += "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n";
        if (outbox_.size() == 1) {
            write();
        }
    }

    void write()
    {
        asio::async_write(socket_, asio::buffer(outbox_.front()),
                          [this](std::error_code error, std::size_t /*count*/) {
                              check(error);
                              outbox_.pop_front();
                              if (!outbox_.empty()) {
                                  write();
                              }
                          });
    }

    void read()
    {
        socket_.async_read_some(asio::buffer(block_),
                                [this](std::error_code error, std::size_t size) {
                                    check(error);
                                    input_.append(block_.data(), size);
                                    take_replies();
                                    if (!pending_.empty()) {
                                        read();
                                    }
                                });
    }

    void take_replies()
    {
        std::size_t start = 0;
        for (std::size_t end = 0; (end = input_.find('\n', start)) != std::string::npos;
             start = end + 1) {
            std::uint64_t number = 0;
            std::from_chars(&input_[start + 1], &input_[end], number);
            const auto on_reply = std::move(pending_.front().on_reply);
            pending_.pop_front();
            on_reply(number);
        }
        input_.erase(0, start);
    }

    asio::io_context io_{1};
    asio::ip::tcp::socket socket_{io_};
    numbered_window window_;
    bool batches_;
    std::deque<pending_call> pending_;
    std::deque<std::string> outbox_;
    std::array<char, 16384> block_{};
    std::string input_;
};

} // namespace

void usual_asio(trial& run, std::uint16_t port, std::size_t in_flight)
{
    asio_client{run, port, in_flight, /*batches=*/false}.run();
}

void batched_asio(trial& run, std::uint16_t port, std::size_t in_flight)
{
    asio_client{run, port, in_flight, /*batches=*/true}.run();
}

} // namespace bench::channel
