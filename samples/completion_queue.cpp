// A thread that is not the loop's drains a completion queue. The queue is small, so it holds a fast
// stream of numbers back to that thread's pace.

#include "support/command_line.hpp"

#include <act/act.hpp>

#include <asio/io_context.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <stdexcept>
#include <vector>

namespace {

using namespace std::chrono_literals;

constexpr std::size_t capacity = 64;

/// The cookies that tell the operations apart.
enum source : std::uint8_t { numbers, silence };

/// A service that emits 1 to `last` as fast as it is let, and then completes.
class counter {
public:
    counter(act::ticket<int> work, int last) : work_{std::move(work)}, last_{last}
    {
        work_.on_room([this] { emit(); });
        emit();
    }

private:
    void emit()
    {
        while (sent_ < last_ && work_.emit(sent_ + 1) == act::emitted::accepted) {
            ++sent_;
        }
        if (sent_ == last_) {
            std::move(work_).complete(sent_);
        }
    }

    act::ticket<int> work_;
    int last_;
    int sent_ = 0;
};

struct tally {
    int in_order = 0;
    int timeouts = 0;
    std::size_t batches = 0;
    std::size_t largest_batch = 0;
};

tally drain(act::completion_queue<int>& queue)
{
    tally seen;
    std::vector<act::queued_event<int>> batch;
    // The error is `shut_down`, once the queue is closed and has given all its events.
    while (!queue.pop_some(batch)) {
        ++seen.batches;
        seen.largest_batch = std::max(seen.largest_batch, batch.size());
        for (const act::queued_event<int>& done : batch) {
            if (done.cookie == numbers && done.more && done.value == seen.in_order + 1) {
                ++seen.in_order;
            } else if (done.cookie == silence && done.error == act::errc::timed_out) {
                ++seen.timeouts;
            }
        }
    }
    return seen;
}

void show(int count)
{
    asio::io_context io;
    const act::proactor loop{io};
    act::completion_queue<int> queue{loop, capacity};

    counter stream{loop.initiate<int>(queue.tag(numbers)), count};
    const act::ticket<int> unanswered = loop.initiate<int>(queue.tag(silence, {.timeout = 10ms}));
    queue.close();

    std::future<tally> drained = std::async(std::launch::async, drain, std::ref(queue));
    io.run();
    const tally seen = drained.get();

    fmt::print("{} numbers in order and {} timeout, in {} batches of at most {}\n", seen.in_order,
               seen.timeouts, seen.batches, seen.largest_batch);
    // A full queue still takes the two final events.
    if (seen.in_order != count || seen.timeouts != 1 || seen.largest_batch > capacity + 2) {
        throw std::runtime_error{"an event was lost, out of order or over the queue's capacity"};
    }
}

} // namespace

int main(int argc, char** argv)
{
    int count = 100'000;
    return sample::command_line{"completion_queue", "Drains a bounded queue from another thread."}
        .option("count", "How many numbers to stream", count)
        .run(argc, argv, [&] { show(count); });
}
