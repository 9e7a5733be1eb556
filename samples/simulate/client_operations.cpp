// The kinds of operation that a client starts, each with the terms that it must keep.

#include "client.hpp"

#include <act/rpc/topics.hpp>

#include <asio/co_spawn.hpp>
#include <asio/use_awaitable.hpp>

#include <tuple>

namespace simulation {
namespace {

using text_tag = act::child_tag<std::string>;

/// `owner` is null unless it is in a group.
asio::awaitable<std::string> call_with_await(act::initiator loop, act::rpc::peer server,
                                             std::string text, const ledger* owner)
{
    const auto check_owner = [owner, id = owner != nullptr ? owner->id_in(text) : 0] {
        if (owner != nullptr && !owner->is_open(id)) {
            owner->breach(id, "went on after its group was destroyed");
        }
    };
    check_owner();
    const std::tuple params{std::move(text)};
    const act::options endless{.timeout = act::timeout::never()};
    try {
        text = co_await server.async_call<std::string>("later", params,
                                                       loop.with(endless, asio::use_awaitable));
    } catch (const act::asio_system_error&) {
        check_owner();
        throw;
    }
    check_owner();
    co_return text;
}

/// Checks that a subscriber gets each number, or is told that it missed it.
class number_reader {
public:
    number_reader(stage& on, witness seen, const act::subscriber_options& chosen)
        : stage_{on}, seen_{std::move(seen)}, chosen_{chosen}
    {
    }

    void operator()(const act::event<act::message<std::uint64_t>>& got)
    {
        if (got.more) {
            check(got.value);
        }
        seen_(act::event<void>{got.token, got.error, got.more});
    }

private:
    void check(const act::message<std::uint64_t>& got)
    {
        ledger& book = stage_.book;
        const bool expires = chosen_.time_to_live.is_finite();
        if (last_ && got.data != *last_ + 1 + got.missed) {
            book.breach(seen_.id(), fmt::format("got {} after {}, and was told of a gap of {}",
                                                got.data, *last_, got.missed));
        }
        if (expires && stage_.world.now() >= chosen_.time_to_live.after(got.published)) {
            book.breach(seen_.id(), "got a message that had expired");
        }
        if (got.missed != 0) {
            book.event("subscription", "gaps");
            if (!expires && chosen_.when_full == act::overflow::push_back) {
                book.breach(seen_.id(), "missed a message, though it pushes back");
            }
        }
        last_ = got.data;
    }

    stage& stage_;
    witness seen_;
    act::subscriber_options chosen_;
    std::optional<std::uint64_t> last_;
};

} // namespace

void client::start_timer()
{
    terms agreed = any_terms("timer");
    agreed.least = random_.between(0s, random_.chance(0.9) ? 20ms : 1h);
    witness seen = watch(agreed);
    const operation_id id = seen.id();
    started(id,
            timers_.async_wait(agreed.least, loop_.by_index(std::move(seen), options_for(agreed))));
}

void client::use_service()
{
    launch(
        any_terms("service"),
        [&](const std::string& text, auto tag) {
            return service_.async_echo(text, std::move(tag));
        },
        stage_.given.service.max_delay.duration());
}

void client::call()
{
    static constexpr std::array<std::string_view, 7> methods{"now",   "later", "later",    "later",
                                                             "sleep", "throw", "call back"};
    const std::string_view method = random_.pick(methods);
    const act::rpc::client& server = method == "call back" ? any_back_end() : any_peer();
    terms agreed = any_terms(&server == &peers_.back() ? "chained call" : "call");
    agreed.is_remote = true;
    launch(agreed, [&](const std::string& text, auto tag) {
        return server.async_call<std::string>(method, std::tie(text), std::move(tag));
    });
}

void client::call_annex()
{
    terms agreed = any_terms("annex call");
    agreed.is_remote = true;
    const std::string_view method = random_.chance(0.5) ? "nap" : "nap there";
    launch(agreed, [&](const std::string& text, auto tag) {
        return annex_->end.async_call<std::string>(method, std::tie(text), std::move(tag));
    });
}

void client::probe()
{
    for (const act::rpc::client& server : peers_) {
        launch({.kind = "probe", .is_remote = true, .must_succeed = true},
               [&](const std::string& text, auto tag) {
                   return server.async_call<std::string>("now", std::tie(text), std::move(tag));
               });
    }
}

void client::call_in_coroutine()
{
    terms agreed = any_terms("coroutine");
    agreed.is_remote = true;
    agreed.held_for = 0s;
    agreed.holds_memory = true;
    const act::rpc::peer& server = any_peer();
    launch(agreed, [&](const std::string& text, auto tag) {
        return asio::co_spawn(
            loop_.get_executor(),
            call_with_await(loop_, server, text, agreed.in_group ? &stage_.book : nullptr),
            std::move(tag));
    });
}

void client::call_repeatedly()
{
    const bool hedges = random_.chance(0.5);
    const act::timeout pace = random_.between(1ms, 30ms);
    terms agreed = any_terms(hedges ? "hedge" : "retry");
    agreed.is_remote = agreed.is_repeated = true;
    agreed.held_for = 0s;
    agreed.holds_memory = true;
    agreed.attempt_timeout = hedges ? act::timeout::never() : pace;
    launch(agreed, [&](const std::string& text, auto tag) {
        const auto attempt = [this, text](std::size_t /*number*/, text_tag child) {
            any_peer().async_call<std::string>("later", std::tie(text), std::move(child));
        };
        return hedges
                   ? act::async_hedge<std::string>(loop_, {.attempts = 3, .delay = pace}, attempt,
                                                   std::move(tag))
                   : act::async_retry<std::string>(loop_, {.attempt_timeout = pace, .backoff = 5ms},
                                                   attempt, std::move(tag));
    });
}

void client::read_stream()
{
    const bool is_bulk = stage_.given.has_bulk && random_.chance(0.3);
    terms agreed = any_terms(is_bulk ? "bulk stream" : "stream");
    agreed.is_remote = true;
    agreed.items = random_.below(is_bulk ? 48 : 12);
    agreed.size = is_bulk ? 60'000 : agreed.size;
    const act::rpc::client& server = any_peer();
    launch(agreed, [&](const std::string& text, auto tag) {
        return server.async_call<std::string>("stream", std::tie(text, agreed.items),
                                              std::move(tag));
    });
}

void client::subscribe()
{
    terms agreed = any_terms("subscription");
    agreed.is_remote = true;
    act::subscriber_options chosen{.queue_size = 1 + random_.below(6),
                                   .when_full = static_cast<act::overflow>(random_.below(3))};
    if (random_.chance(0.3)) {
        chosen.time_to_live = random_.between(0s, 10ms);
    }
    const act::subscriber<std::uint64_t> numbers{loop_, act::rpc::remote_topics{any_peer()},
                                                 "numbers", chosen};
    witness seen = watch(agreed);
    const operation_id id = seen.id();
    started(id, numbers.async_subscribe(loop_.by_index(
                    number_reader{stage_, std::move(seen), chosen}, options_for(agreed))));
}

void client::reduce()
{
    terms agreed = any_terms("reduce");
    agreed.is_remote = true;
    agreed.held_for = 0s;
    agreed.holds_memory = true;
    agreed.attempt_timeout = partition_patience;
    launch(agreed, [&](const std::string& text, auto tag) {
        return reducer_.async_run(text, std::move(tag));
    });
}

void client::submit_job()
{
    ledger& book = stage_.book;
    terms agreed = any_terms("job");
    agreed.is_remote = true;
    agreed.timeout = random_.between(0s, random_.chance(0.3) ? 30ms : 1s);
    witness seen = watch(agreed);
    const operation_id job = seen.id();
    jobs_.emplace(job, std::move(seen));
    act::registry& references = consumer_.references();
    const act::reference reply_to =
        references.issue("results", std::to_string(job), options_for(agreed));
    started(job, references.token_of(reply_to.text()));
    if (!book.token_of(job)) {
        return; // Refused, as its object will hear.
    }
    const terms as_child{
        .kind = "submission", .parent = job, .is_remote = true, .carries_parent = true};
    witness queued = watch(as_child);
    const operation_id submission = queued.id();
    const act::rpc::peer& provider = any_back_end();
    book.started(submission,
                 consumer_.async_submit(provider, "job", reply_to, std::tie(book.text_of(job)),
                                        loop_.by_index(std::move(queued), options_for(as_child))));
}

void client::take_result(const act::reference_event<std::string>& done)
{
    ledger& book = stage_.book;
    const operation_id job = book.id_in(done.cookie);
    if (const auto own = jobs_.extract(job)) {
        own.mapped()(done);
    } else if (!done.maybe_replayed || !inherited_jobs_.insert(job).second) {
        book.breach(job, "had a second result");
    } else if (!done.error && done.value != book.text_of(job)) {
        book.breach(job, "gave the next process another's value");
    } else {
        book.event("job", "after a restart");
    }
}

} // namespace simulation
