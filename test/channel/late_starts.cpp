// Calls that start after `async_call` has returned: with a lazy token, or from another thread.

#include "channel/client_fixture.hpp"
#include "support/deferred.hpp"
#include "support/other_thread.hpp"

#include <act/channel/listener.hpp>

#include <asio/bind_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <asio/use_future.hpp>

#include <array>
#include <optional>
#include <span>

namespace act::test::late_starts {
namespace {

struct nested {
    int flags;
    std::optional<std::string_view> first;
    std::span<const std::string_view> rest;
};

/// Notes the text of each request, and fails its call.
struct telling_codec : codec {
    static constexpr id_policy ids = id_policy::in_order();

    void encode(byte_buffer& /*out*/, outgoing_call /*call*/, std::string_view text)
    {
        seen.emplace_back(text);
        throw explain(errc::failed, "noted");
    }

    void encode(byte_buffer& out, outgoing_call call, std::span<const std::string_view> all)
    {
        encode(out, call, all.back());
    }

    void encode(byte_buffer& out, outgoing_call call, const nested& request)
    {
        encode(out, call, request.flags == 0 ? request.first.value_or("") : request.rest.back());
    }

    static frame scan(std::string_view /*input*/) { return frame::incomplete(); }
    static void decode(std::string_view /*frame*/, ticket<int>& /*caller*/) {}

    std::vector<std::string> seen;
};

/// Sends a byte for each request, to a peer that never answers.
struct silent_codec : telling_codec {
    static void encode(byte_buffer& out, outgoing_call /*call*/, int /*request*/)
    {
        out.append("?");
    }
};

struct late_fixture : client_fixture {
    listener accepting{loop, "127.0.0.1:0",
                       [this](stream_socket socket) { accepted.push_back(std::move(socket)); }};
    std::vector<stream_socket> accepted;
    std::unique_ptr<channel<telling_codec>> line =
        std::make_unique<channel<telling_codec>>(loop, accepting.local());
    std::vector<act::error> ends;
    std::function<void(act::error, int)> on_end = [this](act::error error, int /*value*/) {
        ends.push_back(std::move(error));
    };
};

TEST_CASE_METHOD(late_fixture, "a channel's call that starts later keeps what its request views")
{
    const std::string expected(300, 'x');
    const auto with_each_request = [&](const auto& start) {
        std::string text = expected;
        const std::array<std::string_view, 2> words{"", text};
        start(std::string_view{text});
        start(text.c_str());
        start(std::vector<std::string_view>{text});
        start(words);
        start(std::span{words});
        start(nested{0, text, {}});
        start(nested{1, {}, words});
        text.assign(text.size(), 'y');
    };
    SECTION("from another thread")
    {
        start_from_other_thread(*this, [&] {
            with_each_request([&](const auto& request) { line->async_call<int>(request, on_end); });
        });
    }
    SECTION("with a lazy token")
    {
        std::vector<detail::unique_function<void()>> lazy;
        with_each_request([&](const auto& request) {
            lazy.emplace_back([this, call = line->async_call<int>(request, deferred)]() mutable {
                std::move(call)(on_end);
            });
        });
        std::ranges::for_each(lazy, [](auto& start) { start(); });
    }
    run_until([&] { return ends.size() == 7; });
    CHECK(line->codec().seen == std::vector(7, expected));
}

TEST_CASE_METHOD(late_fixture, "a channel's call follows Asio's conventions")
{
    CHECK(line->get_executor() == loop.get_executor());
    auto ended = asio::co_spawn(
        io, [&]() -> asio::awaitable<int> { co_return co_await line->async_call<int>("text"); },
        asio::use_future);
    run_until([&] { return ended.wait_for(std::chrono::seconds{0}) == std::future_status::ready; });
    CHECK_THROWS_WITH(ended.get(), "noted");

    channel<silent_codec> silent{loop, accepting.local()};
    asio::cancellation_signal signal;
    silent.async_call<int>(0, asio::bind_cancellation_slot(signal.slot(), on_end));
    signal.emit(asio::cancellation_type::partial);
    io.restart();
    io.poll();
    CHECK(ends.empty());
    signal.emit(asio::cancellation_type::terminal);
    run_until([&] { return !ends.empty(); });
    CHECK(ends.front() == asio::error::operation_aborted);
}

TEST_CASE_METHOD(late_fixture, "a call that starts after its channel is gone is cancelled")
{
    SECTION("from another thread")
    {
        start_from_other_thread(
            *this, [&] { line->async_call<int>("text", on_end); }, [&] { line.reset(); });
    }
    SECTION("with a lazy token")
    {
        auto call = line->async_call<int>("text", deferred);
        line.reset();
        std::move(call)(on_end);
    }
    run_until([&] { return !ends.empty(); });
    CHECK(ends.front() == errc::cancelled);
}

} // namespace
} // namespace act::test::late_starts
