#include "dispatch/act_contenders.hpp"
#include "dispatch/workloads.hpp"

namespace bench::dispatch {

const immediate_workloads by_index = immediate<act_by_index>;
const immediate_workloads by_pointer = immediate<act_by_pointer>;
const immediate_workloads by_queue = immediate<act_by_queue>;
const immediate_workloads by_reference = immediate<act_by_reference>;
const waiting_workload waiting_by_index = waiting<act_by_index>::drive;
const waiting_workload waiting_in_turn = waiting<act_in_turn>::drive;
const waiting_workload waiting_by_pointer = waiting<act_by_pointer>::drive;

} // namespace bench::dispatch
