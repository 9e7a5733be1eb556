#pragma once

#include "dispatch/loop_contender.hpp"
#include "dispatch/shapes.hpp"
#include "harness/check.hpp"

#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include <cstddef>
#include <system_error>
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
