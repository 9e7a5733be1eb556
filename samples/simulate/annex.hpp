#pragma once

#include "stage.hpp"

#include <act/rpc.hpp>

#include <asio/awaitable.hpp>

#include <memory>
#include <string>

namespace simulation {

[[nodiscard]] inline act::endpoint annex_of(std::string host)
{
    return {std::move(host), 7001};
}

/// A server or a client that is destroyed while its process goes on. Its coroutine methods check
/// that they never go on without it.
template <class End>
class annex {
public:
    template <class... Arguments>
    annex(stage& on, const act::initiator& loop, Arguments&&... arguments)
        : end{loop, std::forward<Arguments>(arguments)...}
    {
        // It outlives the annex, so that it does not end the waits itself.
        const auto timers = std::make_shared<act::timer_service>(loop);
        end.bind("nap", [&on, timers, owner = std::weak_ptr{alive_}](std::string text) {
            return nap(on, timers, owner, std::move(text));
        });
        end.bind("nap there", [&on, owner = std::weak_ptr{alive_}](const act::rpc::request& call,
                                                                   std::string text) {
            return nap_there(on, call.caller(), owner, std::move(text));
        });
    }

    End end;

private:
    static void check_alive(const stage& on, const std::weak_ptr<void>& owner)
    {
        if (owner.expired()) {
            on.book.breach("a coroutine method went on after its server or client was destroyed");
        }
    }

    static asio::awaitable<std::string> nap(stage& on, std::shared_ptr<act::timer_service> timers,
                                            std::weak_ptr<void> owner, std::string text)
    {
        const act::timeout length = on.random.between(0s, 40ms);
        try {
            co_await timers->async_wait(length, asio::use_awaitable);
        } catch (const act::asio_system_error&) {
            check_alive(on, owner);
            throw;
        }
        check_alive(on, owner);
        on.interrupt();
        co_return text;
    }

    static asio::awaitable<std::string> nap_there(stage& on, act::rpc::peer caller,
                                                  std::weak_ptr<void> owner, std::string text)
    {
        const std::tuple params{std::move(text)};
        try {
            text = co_await caller.async_call<std::string>("nap", params, asio::use_awaitable);
        } catch (const act::asio_system_error&) {
            check_alive(on, owner);
            throw;
        }
        check_alive(on, owner);
        co_return text;
    }

    std::shared_ptr<void> alive_ = std::make_shared<bool>();
};

} // namespace simulation
