#pragma once

#include <asio/any_io_executor.hpp>
#include <asio/steady_timer.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

namespace bench::calls {

/// Makes a server answer in random order. It holds back `capacity` replies, and each new one takes
/// the place of one that is chosen at random. When no more come, it lets the rest go.
template <class Reply>
class shuffler {
public:
    shuffler(const asio::any_io_executor& server, std::size_t capacity,
             std::function<void(Reply&&)> send)
        : timer_{server}, capacity_{capacity}, send_{std::move(send)}
    {
        watch();
    }

    void add(Reply reply)
    {
        idle_ = false;
        if (held_.size() < capacity_) {
            held_.push_back(std::move(reply));
        } else {
            send_(std::exchange(held_[random_() % capacity_], std::move(reply)));
        }
    }

private:
    void watch()
    {
        timer_.expires_after(std::chrono::milliseconds{10});
        timer_.async_wait([this](std::error_code cancelled) {
            if (cancelled) {
                return;
            }
            if (std::exchange(idle_, true)) {
                for (auto& reply : std::exchange(held_, {})) {
                    send_(std::move(reply));
                }
            }
            watch();
        });
    }

    asio::steady_timer timer_;
    std::size_t capacity_;
    std::function<void(Reply&&)> send_;
    std::vector<Reply> held_;
    std::minstd_rand random_;
    bool idle_ = false;
};

} // namespace bench::calls
