#include "rpc/served_call.hpp"

#include <act/rpc/detail/bound_method.hpp>

namespace act::rpc::detail {

served_call::served_call(const request& call, std::shared_ptr<interceptor_chain> chain)
    : intercepted_call{*call.source, std::move(chain), call.method, call.is_notification()},
      id{call.id}
{
    params_ = call.params;
    time_left_ = call.time_left.share();
    metadata_ = call.metadata;
}

void served_call::count_down_from(time_point start) noexcept
{
    time_left_.count_down(protocol_.loop(), start);
}

std::shared_ptr<method> served_call::make_gate()
{
    std::shared_ptr<detail::method> gate = make_method<true>(&run_gate);
    gate->name = "intercept ";
    return gate;
}

asio::awaitable<void> served_call::run_gate(const request& call)
{
    served_call& self = *call.served;
    self.is_at_gate = true;
    self.params_ = call.params;
    self.time_left_ = call.time_left.share();
    co_await self.run_rest();
    // This request goes with the coroutine's frame. The copy must not own its own owner.
    self.past_gate.emplace(call).view().served = nullptr;
}

void served_call::end(const act::error& outcome, const std::shared_ptr<method_table>& methods)
{
    unlink();
    end_streams(outcome);
    finish(outcome, methods);
}

void served_call::end_streams(const act::error& outcome) noexcept
{
    if (input) {
        input->abort(outcome ? outcome : call_has_ended());
    }
    if (output) {
        output->close(outcome);
    }
}

} // namespace act::rpc::detail
