#include "dispatch/asio_contenders.hpp"
#include "dispatch/standard_contenders.hpp"
#include "dispatch/workloads.hpp"

namespace bench::dispatch {

const immediate_workloads by_post = immediate<asio_post>;
const immediate_workloads by_post_to_queue = immediate<asio_queue>;
const immediate_workloads by_post_to_name = immediate<asio_named>;
const immediate_workloads by_map = immediate<callback_map>;
const immediate_workloads by_thread = immediate<std_thread>;
const immediate_workloads by_async = immediate<std_async>;
const waiting_workload waiting_by_timer = waiting<asio_timer>::drive;

} // namespace bench::dispatch
