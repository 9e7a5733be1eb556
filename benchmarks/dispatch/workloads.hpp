#pragma once

#include "dispatch/shapes.hpp"
#include "harness/trial.hpp"

#include <cstddef>

namespace bench::dispatch {

/// A contender in the two shapes that have no deadline.
struct immediate_workloads {
    void (*chained)(trial&, std::size_t lanes);
    void (*batched)(trial&);
};

using waiting_workload = void (*)(trial&, const completion_order&);

template <template <class> class Contender>
inline constexpr immediate_workloads immediate{chained<Contender>, batched<Contender>};

extern const immediate_workloads by_index;
extern const immediate_workloads by_pointer;
extern const immediate_workloads by_queue;
extern const immediate_workloads by_reference;
extern const waiting_workload waiting_by_index;
extern const waiting_workload waiting_in_turn;
extern const waiting_workload waiting_by_pointer;

extern const immediate_workloads by_post;
extern const immediate_workloads by_post_to_queue;
extern const immediate_workloads by_post_to_name;
extern const immediate_workloads by_map;
extern const immediate_workloads by_thread;
extern const immediate_workloads by_async;
extern const waiting_workload waiting_by_timer;

// Each keeps `lanes` operations going, as `chained` does.
void act_coroutines(trial& run, std::size_t lanes);
void asio_coroutines(trial& run, std::size_t lanes);
void act_futures(trial& run, std::size_t lanes);
void asio_futures(trial& run, std::size_t lanes);
void act_on_strand(trial& run, std::size_t lanes);
void asio_on_strand(trial& run, std::size_t lanes);

} // namespace bench::dispatch
