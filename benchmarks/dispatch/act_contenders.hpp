#pragma once

#include "dispatch/loop_contender.hpp"
#include "dispatch/shapes.hpp"
#include "harness/check.hpp"
#include "harness/cookie.hpp"

#include <act/act.hpp>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace bench::dispatch {

/// Operations of an `act::proactor`, whose tags come from `Tags`.
template <class Tags, class Handler>
class act_contender : public loop_contender {
public:
    act_contender(std::size_t lanes, Handler handler)
        : handler_{handler},
          tags_{lanes, [this](std::size_t lane) { return handler_of(lane); }},
          tickets_(lanes)
    {
    }

    void submit(std::size_t lane) { initiate(lane, {}).complete(result_of(lane)); }

    void start(std::size_t lane) { tickets_[lane] = initiate(lane, {.timeout = deadline}); }

    void complete(std::size_t lane) { std::move(tickets_[lane]).complete(result_of(lane)); }

protected:
    [[nodiscard]] const act::proactor& loop() const { return loop_; }

private:
    /// The 16 bytes that every contender's handler captures.
    struct lane_handler {
        act_contender* self;
        std::size_t lane;

        void operator()(act::event<int> done) const
        {
            check(done.error);
            check_result(lane, done.value);
            self->handler_(*self, lane);
        }
    };

    lane_handler handler_of(std::size_t lane) { return {this, lane}; }

    act::ticket<int> initiate(std::size_t lane, const act::options& options)
    {
        return loop_.initiate<int>(tags_.make(loop_, lane, handler_of(lane), options));
    }

    Handler handler_;
    Tags tags_;
    act::proactor loop_{context()};
    std::vector<act::ticket<int>> tickets_;
};

/// The handler goes into the proactor's table at each start.
struct index_tags {
    index_tags(std::size_t /*lanes*/, const auto& /*handler_of*/) {}

    static auto make(act::proactor& loop, std::size_t /*lane*/, auto handler,
                     const act::options& options)
    {
        return loop.by_index(std::move(handler), options);
    }
};

/// Each lane has a record that holds its handler and is used again and again.
class pointer_tags {
public:
    pointer_tags(std::size_t lanes, const auto& handler_of) : records_(lanes)
    {
        for (std::size_t lane = 0; lane < lanes; ++lane) {
            records_[lane].emplace(handler_of(lane));
        }
    }

    auto make(act::proactor& loop, std::size_t lane, const auto& /*handler*/,
              const act::options& options)
    {
        return loop.by_pointer(*records_[lane], options);
    }

private:
    // A record cannot move, so each is built in place.
    std::vector<std::optional<act::operation<int>>> records_;
};

template <class Handler>
using act_by_index = act_contender<index_tags, Handler>;
template <class Handler>
using act_by_pointer = act_contender<pointer_tags, Handler>;

/// Its service completes tickets inside `run_in_turn`, as the library's own services do.
template <class Handler>
struct act_in_turn : act_by_index<Handler> {
    using act_by_index<Handler>::act_by_index;

    void as_service(const auto& work) const { this->loop().run_in_turn(work); }
};

/// Events go to a completion queue, which the same thread drains in batches.
template <class Handler>
class act_by_queue : loop_contender {
public:
    act_by_queue(std::size_t /*lanes*/, Handler handler) : handler_{handler} {}

    void submit(std::size_t lane)
    {
        loop_.initiate<int>(queue_.tag(lane)).complete(result_of(lane));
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
        const std::error_code none = queue_.pop_some(batch_, std::chrono::seconds::zero());
        for (const act::queued_event<int>& done : batch_) {
            check(done.error);
            check_result(done.cookie, done.value);
            handler_(*this, done.cookie);
        }
        return !none;
    }

    Handler handler_;
    act::proactor loop_{context()};
    act::completion_queue<int> queue_{loop_};
    std::vector<act::queued_event<int>> batch_;
};

/// Events go to one registered object, with the lane as their cookie.
template <class Handler>
class act_by_reference : public loop_contender {
public:
    act_by_reference(std::size_t /*lanes*/, Handler handler) : handler_{handler} {}

    void submit(std::size_t lane)
    {
        loop_.initiate<int>(objects_.by_reference("lanes", to_cookie(lane)))
            .complete(result_of(lane));
    }

private:
    Handler handler_;
    act::proactor loop_{context()};
    act::registry objects_{loop_};
    act::registration lanes_ =
        objects_.add<int>("lanes", [this](const act::reference_event<int>& done) {
            const auto lane = from_cookie(done.cookie);
            check(done.error);
            check_result(lane, done.value);
            handler_(*this, lane);
        });
};

} // namespace bench::dispatch
