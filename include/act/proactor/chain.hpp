#pragma once

#include <act/asio.hpp>
#include <act/core/detail/exemption.hpp>
#include <act/core/detail/trace_scope.hpp>
#include <act/proactor/initiator.hpp>

#include ACT_ASIO_HEADER(post.hpp)

#include <memory>
#include <utility>

namespace act {

/// A handler that ends `upstream` the way that its own operation ended: one link of a nested chain.
/// Items of a repeating operation are passed on, with back-pressure.
template <class T>
class forward_to {
public:
    explicit forward_to(ticket<T> upstream) noexcept : upstream_{std::move(upstream)} {}

    void operator()(event<T>&& done)
    {
        done.more ? upstream_.pass_on(std::move(done))
                  : std::move(upstream_).forward(std::move(done));
    }

private:
    ticket<T> upstream_;
};

namespace detail {

template <class T>
struct forward_across_threads : forward_to<T> {
    using runs_once = void;
    using forward_to<T>::forward_to;
};

} // namespace detail

/// A tag for a child of `upstream`, whose outcome becomes that of `upstream`.
template <class T>
[[nodiscard]] tag<forward_to<T>> on_behalf_of(const initiator& loop, ticket<T> upstream,
                                              options chosen = {})
{
    upstream.on_cancel(nullptr); // The service that set it may now die.
    chosen.parent = upstream.token();
    return loop.by_index(forward_to<T>{std::move(upstream)}, chosen);
}

/// Nests a chain across threads. Call it on the loop that issued `upstream`.
///
/// `service(ticket<T>)` runs on `other`, with a child that has the time that is left and is
/// cancelled with `upstream`. The handler of `upstream` waits for the child's outcome. A stream
/// is not relayed: `upstream` ends as for any handler that runs once.
template <class T, class Service>
void relay(ticket<T> upstream, const initiator& other, Service service)
{
    const auto child = std::make_shared<token>(); // Only `other` touches it.
    const options inherited{.timeout = upstream.time_left()};
    detail::observation* const seen = upstream.observed();
    const detail::trace_context cause =
        seen != nullptr ? seen->propagate() : detail::trace_context{};
    const detail::admission level = detail::exemption::is_for_drain()
                                        ? detail::admission::drain
                                        : detail::admission::admitted_work;
    auto context = upstream.context() != nullptr ? *upstream.context() : nullptr;
    upstream.hold();
    upstream.on_cancel([other, child] {
        asio::post(other.get_executor(), [other, child] { other.cancel(*child); });
    });
    asio::post(other.get_executor(), [other, child, inherited, cause, level,
                                      context = std::move(context), upstream = std::move(upstream),
                                      service = std::move(service)]() mutable {
        if (!upstream.stopped()) {
            const detail::trace_scope traced{other, cause};
            const detail::exemption as_child{other.state().get(), level};
            *child = other.async<T>(
                other.by_index(detail::forward_across_threads<T>{std::move(upstream)}, inherited),
                [&](ticket<T> work) {
                    if (context) {
                        work.set_context(std::move(context));
                    }
                    service(std::move(work));
                });
        }
    });
}

} // namespace act
