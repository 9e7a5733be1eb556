#include "rpc/admission/running_calls.hpp"

namespace act::rpc::detail {

running_calls::running_calls(std::shared_ptr<server_load> server,
                             std::shared_ptr<act::detail::memory_budget> budget)
    : server_{std::move(server)}, work_{std::make_shared<peer_work>(std::move(budget))}
{
}

std::uint32_t running_calls::add(const rpc::request& request, method_load& load, std::size_t bytes)
{
    if (free_.empty()) {
        calls_.emplace_back();
        free_.reserve(calls_.capacity()); // So that `remove` allocates nothing.
        free_.push_back(static_cast<std::uint32_t>(calls_.size() - 1));
    }
    const std::uint32_t number = free_.back();
    free_.pop_back();
    call& added = calls_[number]; // Member by member, as a wide copy of a temporary would stall.
    added.id = request.id.value_or(0);
    added.has_id = request.id.has_value();
    added.work.operation = {};
    added.work.load = &load;
    added.work.bytes = bytes;
    added.started = server_->scheduler().now();
    added.time_left = request.time_left.at_start().duration();
    added.is_light = server_->is_light(*work_, load.latency);
    added.place = static_cast<std::uint32_t>(load.latency.begin(added.started));
    added.ended_before = load.latency.ended();
    added.item_bytes = 0;
    added.is_under_way = false;
    server_->begin(*work_, bytes);
    return number;
}

void running_calls::add_bytes(std::uint32_t number, std::size_t bytes) noexcept
{
    calls_[number].work.bytes += bytes;
    server_->add_bytes(*work_, bytes);
}

void running_calls::set_item_bytes(std::uint32_t number, std::size_t bytes) noexcept
{
    // The difference may be negative, and wraps to the right sum.
    add_bytes(number,
              bytes - std::exchange(calls_[number].item_bytes, static_cast<std::uint32_t>(bytes)));
}

running_calls::call running_calls::remove(std::uint32_t number, const act::error& outcome,
                                          const issuer& loop)
{
    const call ended = calls_[number];
    calls_[number].work.load = nullptr;
    free_.push_back(number);
    ++ended_;
    if (constexpr std::size_t burst = 16'384; free_.size() == calls_.size() && free_.size() > burst)
        [[unlikely]] {
        calls_ = std::vector<call>{};
        free_ = std::vector<std::uint32_t>{};
    }

    const bool was_given_up = outcome && (outcome == errc::timed_out || outcome == errc::cancelled);
    if (ended.is_light && !outcome) {
        ended.work.load->latency.add_light_success();
    }
    if (ended.is_under_way) {
        learn_from(ended, outcome, was_given_up, loop);
    }
    was_given_up ? server_->end_when_returned(work_, ended.work) : server_->end(*work_, ended.work);
    return ended;
}

void running_calls::learn_from(const call& ended, const act::error& outcome, bool was_given_up,
                               const issuer& loop) noexcept
{
    latency_model& model = ended.work.load->latency;
    queue_limiter& limiter = ended.work.load->limiter;
    const bool is_sample =
        was_given_up || (!outcome && !ended.is_light && model.wants_success(ended.place));
    if (!is_sample && !limiter.wants_answers()) {
        return;
    }
    const clock::duration latency = loop.now() - ended.started;
    if (!was_given_up) {
        limiter.add_answer({.call = ended.ended_before + ended.place - 1,
                            .place = ended.place,
                            .ended_meanwhile = model.ended() - ended.ended_before,
                            .latency = latency},
                           model.in_flight(),
                           model.ended() + static_cast<std::uint32_t>(model.in_flight()));
    }
    if (!is_sample) {
        return;
    }
    if (!was_given_up && latency < ended.time_left) {
        model.add_success({ended.place, latency},
                          server_->is_shedding(ended.time_left) &&
                              latency < ended.time_left - (ended.time_left / 4));
    } else if (2 * latency >= ended.time_left) { // An earlier cancel says nothing of the load.
        model.add_miss({ended.place, latency}, !was_given_up, loop.late_results());
        if (ended.is_light) {
            model.add_light_miss(ended.started + latency, latency);
        }
    }
}

void running_calls::clear()
{
    for (const call& each : std::exchange(calls_, {})) {
        if (each.work.load != nullptr) {
            server_->end_when_returned(work_, each.work);
        }
    }
    free_ = std::vector<std::uint32_t>{};
}

} // namespace act::rpc::detail
