#include "back_end.hpp"

#include <asio/use_awaitable.hpp>

namespace simulation {

using act::rpc::request;
using text_ticket = act::ticket<std::string>;

struct back_end::producer {
    text_ticket out;
    std::string text;
    std::size_t count = 0;
    std::size_t sent = 0;
};

back_end::back_end(stage& on, std::size_t index)
    : process{on, back_end_hosts.at(index)},
      service_{on.world, loop_, on.given.service},
      timers_{loop_},
      numbers_{act::bus{}.open<std::uint64_t>("numbers")},
      exported_{loop_, server_},
      jobs_{loop_,
            server_,
            [&book = on.book](const act::reference& job, act::error why) {
                book.event("job", "undelivered", job.text() + ' ' + why.message());
            },
            {.attempt_timeout = 100ms, .first_backoff = 10ms, .dialling = rpc_options()}}
{
    open_annex();
    bind_calls();
    bind_partitions();
    exported_.add(numbers_, {.allow_push_back = true});
    jobs_.bind("job", [this](text_ticket job, std::string text) {
        stage_.book.served(text, act::timeout::never());
        service_.complete(std::move(job), std::move(text));
    });
    for (const char* const host : client_hosts) {
        jobs_.allow(address_of(host));
    }
}

void back_end::open_annex()
{
    annex_listener_.reset();
    annex_.emplace(stage_, loop_, rpc_options());
    annex_listener_.emplace(stage_.net.listen(annex_of(host_), annex_->end));
}

void back_end::replace_part()
{
    stage_.book.event("move", "destroy a server", host_);
    open_annex();
}

void back_end::compute()
{
    if (stage_.given.method_time != act::clock::duration{}) {
        const act::timeout length = random_.between(0s, stage_.given.method_time);
        stage_.world.spend(length);
        stage_.book.stood_still(length.duration());
    }
}

void back_end::bind_calls()
{
    ledger& book = stage_.book;
    server_.bind("now", [this, &book](const request& call, std::string text) {
        book.served(text, call.time_left);
        compute();
        stage_.interrupt();
        return text;
    });
    server_.bind("throw", [&book](const request& call, const std::string& text) -> std::string {
        book.served(text, call.time_left);
        throw act::explain(act::errc::failed, text);
    });
    server_.bind("later", [this, &book](text_ticket reply, std::string text) {
        book.served(text, reply.time_left());
        compute();
        service_.complete(std::move(reply), std::move(text));
        stage_.interrupt();
    });
    server_.bind(
        "sleep",
        [this, &book](const request& call, std::string text) -> asio::awaitable<std::string> {
            book.served(text, call.time_left);
            const act::timeout nap = random_.between(0s, 20ms);
            co_await timers_.async_wait(nap, asio::use_awaitable);
            compute();
            co_return text;
        });
    server_.bind("call back", [this](text_ticket reply, const request& call, std::string text) {
        call.caller().async_call<std::string>("now", std::tuple{std::move(text)},
                                              act::on_behalf_of(loop_, std::move(reply)));
    });
    server_.bind("stream", [this, &book](text_ticket out, std::string text, std::size_t count) {
        book.served(text, out.time_left());
        start_stream(std::move(out), std::move(text), count);
    });
}

// A reducer's own local partitions need threads, which are not virtual.
void back_end::bind_partitions()
{
    server_.bind("join.head", [this](text_ticket part, const std::string& text) {
        service_.complete(std::move(part), text.substr(0, text.size() / 2));
    });
    server_.bind("join.tail", [this](text_ticket part, const std::string& text) {
        service_.complete(std::move(part), text.substr(text.size() / 2));
    });
}

void back_end::start_stream(text_ticket out, std::string text, std::size_t count)
{
    const auto stream =
        std::make_shared<producer>(producer{std::move(out), std::move(text), count});
    stream->out.set_capacity(1 + random_.below(4));
    stream->out.on_room([this, weak = std::weak_ptr{stream}] { produce(weak.lock()); });
    stream->out.on_cancel([stream] {}); // It lives for as long as it is wanted.
    produce(stream);
}

void back_end::produce(const std::shared_ptr<producer>& stream)
{
    while (stream->sent < stream->count) {
        if (stream->out.emit(item_of(stream->text, stream->sent)) != act::emitted::accepted) {
            return;
        }
        ++stream->sent;
        if (random_.chance(0.2)) {
            const auto go_on = [this, stream](const act::event<void>& woken) {
                woken.error ? std::move(stream->out).fail(woken.error) : produce(stream);
            };
            const act::timeout pause = random_.between(0s, 5ms);
            timers_.async_wait(pause, loop_.by_index(go_on, {.parent = stream->out.token()}));
            return;
        }
    }
    std::move(stream->out).complete(stream->text);
}

void back_end::work()
{
    if (std::exchange(to_publish_, 1 + random_.below(12)) == 0) {
        publish();
    }
}

// One at a time, so that a number which nobody got is used again.
void back_end::publish()
{
    while (to_publish_ > 1 && !numbers_.try_publish(published_)) {
        ++published_;
        --to_publish_;
    }
    const act::timeout patience = random_.between(0s, 50ms);
    witness seen =
        watch({.kind = "publish", .timeout = patience, .held_for = 0s, .is_remote = true});
    const operation_id id = seen.id();
    auto on_end = [this, seen = std::move(seen)](const act::event<void>& done) {
        published_ += done.error ? 0U : 1U;
        if (--to_publish_ != 0) {
            publish();
        }
        seen(done);
    };
    stage_.book.started(
        id, numbers_.async_publish(loop_, published_,
                                   loop_.by_index(std::move(on_end), {.timeout = patience})));
}

void back_end::drain()
{
    numbers_.close();
    const act::timeout grace = random_.between(0s, 20ms);
    jobs_.async_drain(grace, loop_.by_index([this](const act::event<void>&) { process::drain(); },
                                            {.timeout = 50ms}));
}

} // namespace simulation
