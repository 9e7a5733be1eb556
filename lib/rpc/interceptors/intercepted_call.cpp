#include "rpc/exception_reports.hpp"

#include <act/rpc/interceptor.hpp>
#include <act/rpc/peer.hpp>

namespace act::rpc {

intercepted_call::intercepted_call(detail::protocol& over,
                                   std::shared_ptr<detail::interceptor_chain> chain,
                                   std::string_view method, bool is_notification)
    : protocol_{over}, chain_{std::move(chain)}, method_{method}, is_notification_{is_notification}
{
}

peer intercepted_call::other_end() const
{
    return peer{protocol_.share()};
}

void intercepted_call::on_end(end_hook hook)
{
    if (!outcome_) {
        hooks_.push_back(std::move(hook));
    } else if (!chain_->is_owner_destroyed) { // The connection closed while an interceptor waited.
        hook(*outcome_);
    }
}

bool intercepted_call::has_next() const noexcept
{
    return chain_ && next_ < chain_->steps.size() && !chain_->is_owner_destroyed && !refusal_ &&
           !outcome_;
}

bool intercepted_call::run_leading()
{
    try {
        while (has_next() && chain_->steps[next_].at_once) {
            chain_->steps[next_++].at_once(*this);
        }
    } catch (...) {
        refuse(to_error(std::current_exception()));
    }
    return !has_next();
}

asio::awaitable<void> intercepted_call::run_rest()
{
    while (!run_leading()) {
        co_await chain_->steps[next_++].coroutine(*this);
    }
}

void intercepted_call::finish(const act::error& outcome,
                              const std::shared_ptr<detail::method_table>& methods)
{
    if (outcome_) {
        return;
    }
    outcome_ = outcome;
    params_ = {};
    for (; !hooks_.empty() && !chain_->is_owner_destroyed; hooks_.pop_back()) {
        try {
            hooks_.back()(*outcome_);
        } catch (...) { // The call has been answered, so only the owner can be told.
            const act::error thrown{errc::failed, to_error(std::current_exception()).message(),
                                    std::current_exception()};
            detail::report_exception(thrown, method_, methods, protocol_.loop());
        }
    }
    hooks_.clear();
}

} // namespace act::rpc
