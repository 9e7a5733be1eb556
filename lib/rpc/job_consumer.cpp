#include "rpc/job_wire.hpp"
#include "rpc/wire_error.hpp"

#include <act/asio.hpp>
#include <act/rpc/job_consumer.hpp>

#include ACT_ASIO_HEADER(post.hpp)

namespace act::rpc {
namespace {

std::shared_ptr<registry> open_registry(const std::weak_ptr<registry>& references)
{
    std::shared_ptr<registry> alive = references.lock();
    if (!alive) {
        throw system_error{errc::shut_down};
    }
    return alive;
}

/// A duplicate is acknowledged like the first, since the provider missed that answer.
void acknowledge_unless(act::error refusal)
{
    if (refusal && refusal != errc::replayed) {
        throw system_error{refusal};
    }
}

} // namespace

job_consumer::job_consumer(const initiator& loop, const registry_options& chosen)
    : handle_{loop, *this}, registry_{std::make_shared<registry>(loop, chosen)}
{
}

void job_consumer::receive_on(methods& connection)
{
    const std::weak_ptr weak{registry_};
    connection.bind(std::string{detail::job_wire::done},
                    [weak](std::string_view reply_to, value_view result) {
                        const auto references = open_registry(weak);
                        const act::error refusal = references->complete(reply_to, result);
                        if (refusal == errc::bad_result) {
                            // No other value will come, so the object need not wait for the expiry.
                            static_cast<void>(references->fail(reply_to, refusal));
                        }
                        acknowledge_unless(refusal);
                    });
    connection.bind(std::string{detail::job_wire::failed},
                    [weak](std::string_view reply_to, std::uint64_t kind, std::string_view text,
                           std::optional<std::string_view> annex) {
                        const act::error error =
                            detail::error_from_peer(kind, text, annex.value_or(""));
                        acknowledge_unless(open_registry(weak)->fail(reply_to, error));
                    });
}

std::shared_ptr<bool> job_consumer::cancel_unless_started(const reference& reply_to) const
{
    auto cancel = [weak = std::weak_ptr{registry_}, text = reply_to.text()] {
        if (const auto references = weak.lock()) {
            static_cast<void>(references->fail(text, errc::cancelled));
        }
    };
    // It is posted, since a lazy operation can be dropped on any thread.
    return {new bool{false},
            [loop = handle_.loop(), cancel = std::move(cancel)](const bool* started) mutable {
                if (!*started && !loop.is_shut_down()) {
                    asio::post(loop.get_executor(), std::move(cancel));
                }
                delete started;
            }};
}

void job_consumer::submit(ticket<void> queued, const submission& job)
{
    *job.started = true;
    const act::options as_child{.parent = queued.token()};
    auto on_answer = [weak = std::weak_ptr{registry_}, reply_to = job.reply_to,
                      queued = std::move(queued)](event<value> answer) mutable {
        if (const auto references = weak.lock(); references && answer.error) {
            // Refused only if the reference has ended already.
            static_cast<void>(references->fail(reply_to, answer.error));
        }
        std::move(queued).forward({.error = answer.error});
    };
    job.provider.async_call<value>(job.method, job.params,
                                   handle_.loop().by_index(std::move(on_answer), as_child));
}

} // namespace act::rpc
