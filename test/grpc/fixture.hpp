// A gRPC server with each kind of method, and a client of it.
#pragma once

#include "notes.act.hpp"
#include "support/fixture.hpp"

#include <deque>
#include <functional>
#include <optional>
#include <string>

namespace act::test {

using namespace std::chrono_literals;
using notes::v1::Note;
namespace Notes = notes::v1::Notes;

inline Note note(int number, std::string text = {})
{
    Note made;
    made.set_number(number);
    made.set_text(std::move(text));
    return made;
}

/// The methods of `Notes`. `Hold` puts its ticket in `held`, for the test to answer.
struct notes_service {
    void bind_to(rpc::methods& server)
    {
        server.bind(Notes::Echo, [this](const Note& given) {
            ++echoed;
            return given;
        });
        server.bind(Notes::Hold,
                    [this](ticket<Note> reply, const Note&) { held.push_back(std::move(reply)); });
        server.bind(Notes::Count,
                    [this](rpc::stream_writer<Note> out, Note wanted) -> asio::awaitable<void> {
                        for (const int count = wanted.number(); counted < count; ++counted) {
                            wanted.set_number(counted);
                            co_await out.async_write(wanted, asio::use_awaitable);
                        }
                    });
        server.bind(Notes::Sum, [](rpc::stream_reader<Note> in) -> asio::awaitable<Note> {
            int sum = 0;
            while (const std::optional<Note> next = co_await in.async_next(asio::use_awaitable)) {
                sum += next->number();
            }
            co_return note(sum);
        });
        server.bind(
            Notes::Chat,
            [](rpc::stream_reader<Note> in, rpc::stream_writer<Note> out) -> asio::awaitable<void> {
                while (const std::optional<Note> next =
                           co_await in.async_next(asio::use_awaitable)) {
                    if (next->number() < 0) {
                        throw explain(errc::out_of_range, "a negative number");
                    }
                    co_await out.async_write(*next, asio::use_awaitable);
                }
            });
    }

    int echoed = 0;
    int counted = 0;
    std::deque<ticket<Note>> held;
};

struct grpc_fixture : loop_fixture, notes_service {
    explicit grpc_fixture(const rpc::options& serving = grpc::speaking(),
                          const rpc::options& calling = grpc::speaking())
        : server{std::in_place, loop, serving},
          address{server->listen("127.0.0.1:0")},
          client{loop, address, calling}
    {
        bind_to(*server);
        server->on_close(
            [this](const rpc::peer&, const act::error& reason) { closes.push_back(reason); });
    }

    recorder<Note> begin(const rpc::peer& to, std::string_view method, const Note& sent = {},
                         const options& chosen = {})
    {
        recorder<Note> seen;
        last_call = to.async_call<Note>(method, std::tie(sent), loop.by_index(seen, chosen));
        return seen;
    }

    template <class T>
    event<T> outcome(const recorder<T>& seen)
    {
        run_until([&] { return seen.size() != 0; });
        return seen.only();
    }

    event<Note> call(const rpc::peer& to, std::string_view method, const Note& sent = {},
                     const options& chosen = {})
    {
        return outcome(begin(to, method, sent, chosen));
    }

    void check_serves(const rpc::peer& to)
    {
        const event<Note> done = call(to, Notes::Echo.name(), note(7));
        REQUIRE(done.error.message() == act::error{}.message());
        CHECK(done.value.number() == 7);
    }

    /// Runs a coroutine to its end, and gives its error.
    act::error run_coroutine(const std::function<asio::awaitable<void>()>& body)
    {
        const recorder<void> seen;
        spawn(loop, {.timeout = patience}, body, loop.by_index(seen));
        return outcome(seen).error;
    }

    ticket<Note> take_held()
    {
        run_until([&] { return !held.empty(); });
        ticket<Note> first = std::move(held.front());
        held.pop_front();
        return first;
    }

    void let_pass(clock::duration length)
    {
        run_until([end = clock::now() + length] { return clock::now() >= end; });
    }

    std::vector<act::error> closes;
    token last_call;
    std::optional<rpc::server> server;
    endpoint address;
    rpc::client client;
};

} // namespace act::test
