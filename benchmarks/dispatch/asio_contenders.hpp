#pragma once

#include "dispatch/loop_contender.hpp"
#include "dispatch/shapes.hpp"
#include "harness/check.hpp"
#include "harness/cookie.hpp"

#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

namespace bench::dispatch {

template <class Handler>
class asio_post : public loop_contender {
public:
    asio_post(std::size_t /*lanes*/, Handler handler) : handler_{handler} {}

    void submit(std::size_t lane)
    {
        asio::post(context(), [this, lane, value = result_of(lane)] {
            check_result(lane, value);
            handler_(*this, lane);
        });
    }

private:
    Handler handler_;
};

/// The peer of a completion queue: posted handlers put their results where another thread could
/// take them, and this one leaves the loop to drain them in batches.
template <class Handler>
class asio_queue : loop_contender {
public:
    asio_queue(std::size_t /*lanes*/, Handler handler) : handler_{handler} {}

    void submit(std::size_t lane)
    {
        asio::post(context(), [this, lane, value = result_of(lane)] {
            const std::scoped_lock held{mutex_};
            ready_.emplace_back(lane, value);
        });
    }

    void run()
    {
        do {
            loop_contender::run();
        } while (drain());
    }

private:
    bool drain()
    {
        batch_.clear();
        {
            const std::scoped_lock held{mutex_};
            batch_.swap(ready_);
        }
        for (const auto& [lane, value] : batch_) {
            check_result(lane, value);
            handler_(*this, lane);
        }
        return !batch_.empty();
    }

    Handler handler_;
    std::mutex mutex_;
    std::vector<std::pair<std::size_t, int>> ready_;
    std::vector<std::pair<std::size_t, int>> batch_;
};

/// The peer of a reference: the handler is found by name, may be gone by the time that the result
/// comes, and gets the lane as a cookie.
template <class Handler>
class asio_named : public loop_contender {
public:
    asio_named(std::size_t /*lanes*/, Handler handler) : handler_{handler}
    {
        objects_["lanes"] = std::make_shared<object>([this](std::string_view cookie, int value) {
            const auto lane = from_cookie(cookie);
            check_result(lane, value);
            handler_(*this, lane);
        });
    }

    void submit(std::size_t lane)
    {
        asio::post(context(), [target = std::weak_ptr{objects_.at("lanes")},
                               cookie = to_cookie(lane), value = result_of(lane)] {
            if (const auto alive = target.lock()) {
                (*alive)(cookie, value);
            }
        });
    }

private:
    using object = std::function<void(std::string_view, int)>;

    Handler handler_;
    std::unordered_map<std::string_view, std::shared_ptr<object>> objects_;
};

/// The least that a deadline can cost in Asio: each lane reuses one timer, and the cancelled wait
/// stands for the completion, with no second handler to carry a result.
template <class Handler>
class asio_timer : public loop_contender {
public:
    asio_timer(std::size_t lanes, Handler handler) : handler_{handler}
    {
        timers_.reserve(lanes);
        for (std::size_t lane = 0; lane < lanes; ++lane) {
            timers_.emplace_back(context());
        }
    }

    void start(std::size_t lane)
    {
        timers_[lane].expires_after(deadline);
        timers_[lane].async_wait([this, lane](std::error_code error) {
            check(static_cast<bool>(error), "a deadline passed");
            handler_(*this, lane);
        });
    }

    void complete(std::size_t lane) { timers_[lane].cancel(); }

private:
    Handler handler_;
    std::vector<asio::steady_timer> timers_;
};

} // namespace bench::dispatch
