// What the tour shows, and checks, as a client of the gateway.
#pragma once

#include <act/rpc.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

namespace tour {

class story {
public:
    explicit story(const act::endpoint& gateway) : client_{loop_, gateway} {}

    [[nodiscard]] const act::initiator& loop() const { return loop_; }

    void out_of_order()
    {
        fmt::print("\n1. Three kinds of token go out, and come back in another order\n");
        std::vector<std::pair<act::token, std::string>> returned;
        const auto handler = [&returned](std::string_view kind) {
            return [&returned, kind](const act::event<std::string>& done) {
                fmt::print("   <- {:9} {}  {}\n", kind, done.token, done.value);
                returned.emplace_back(done.token, fmt::format("{}: {}", kind, done.value));
            };
        };
        act::operation<std::string> record{handler("pointer")};
        const act::registration cart = registry_.add<std::string>("cart", handler("reference"));
        act::group pending{loop_}; // Last, so that a failed check leaves nothing in flight.
        const act::options owned{.group = pending};

        const act::token index = ask("stock", "tea?", loop_.by_index(handler("index"), owned));
        const act::token pointer = ask("prices", "jam?", loop_.by_pointer(record, owned));
        const act::token reference =
            ask("stock", "figs?", registry_.by_reference("cart", "7", owned));
        fmt::print(
            "   -> index     {}  tea?\n   -> pointer   {}  jam?\n   -> reference {}  figs?\n",
            index, pointer, reference);

        answer("stock", "figs?", "12 figs");
        run_until([&] { return returned.size() == 1; });
        answer("stock", "tea?", "3 boxes of tea");
        run_until([&] { return returned.size() == 2; });
        answer("prices", "jam?", "jam is 4.50");
        run_until([&] { return returned.size() == 3; });
        check(returned == decltype(returned){{reference, "reference: 12 figs"},
                                             {index, "index: 3 boxes of tea"},
                                             {pointer, "pointer: jam is 4.50"}},
              "each answer reached its own handler, with its own token");
    }

    void late_reply()
    {
        fmt::print("\n2. A call times out, and its late reply is refused\n");
        const act::token token = ask(
            "stock", "oats?", loop_.by_index(keep_ending(), {.timeout = std::chrono::seconds{1}}));
        fmt::print("   -> index     {}  oats?  (1 s allowed)\n", token);
        await_ending();
        check(endings_.front() == act::errc::timed_out, "the handler got timed_out");

        await_state("stock", "oats?", "stopped");
        check(answer("stock", "oats?", "too late") == 1,
              "the back end answered anyway, and was refused");
        check(!loop_.complete(token, std::string{"too late"}) && endings_.size() == 1,
              "the token is dead here too, and the handler ran once");
    }

    void cancel()
    {
        fmt::print("\n3. A cancel reaches the far end\n");
        const act::token token = ask("prices", "rye?", loop_.by_index(keep_ending()));
        await_state("prices", "rye?", "waiting");
        fmt::print("   -> index     {}  rye?  (waiting at the back end)\n", token);
        loop_.cancel(token);
        await_ending();
        check(endings_.front() == act::errc::cancelled, "the handler got cancelled");
        await_state("prices", "rye?", "stopped");
        fmt::print("   ok: the back end, two hops away, stopped its work\n");
    }

    void altered_reference()
    {
        fmt::print("\n4. A reference travels as text, and an altered one is refused\n");
        std::string cookie;
        const act::registration orders = registry_.add<std::string>(
            "orders", [&](const act::reference_event<std::string>& done) { cookie = done.cookie; });
        const std::string text =
            call<std::string>("stock.echo", registry_.issue("orders", "order 42").text());
        std::string altered = text;
        char& changed = altered[altered.size() / 2];
        changed = changed == 'A' ? 'B' : 'A';
        fmt::print("   sealed   {}\n   altered  {}\n", text, altered);

        check(registry_.complete(altered, "shipped") == act::errc::bad_reference,
              "the altered text was refused");
        check(!registry_.complete(text, "shipped"), "the sealed text was accepted");
        run_until([&] { return !cookie.empty(); });
        check(cookie == "order 42", "its object got the cookie \"order 42\"");
        check(registry_.complete(text, "shipped") == act::errc::replayed, "a replay was refused");
    }

    void summary() const
    {
        const act::statistics counts = loop_.stats();
        fmt::print("\n   {} operations started, {} finished\n", counts.started, counts.finished);
        check(counts.pending == 0, "nothing is pending");
    }

private:
    static void check(bool holds, std::string_view claim)
    {
        if (!holds) {
            throw std::runtime_error{fmt::format("not true: {}", claim)};
        }
        fmt::print("   ok: {}\n", claim);
    }

    /// Every call has a deadline, so a fault ends in an error here, and not in a hang.
    template <class Condition>
    void run_until(Condition done)
    {
        for (io_.restart(); !done();) {
            if (io_.run_one() == 0) {
                throw std::runtime_error{"an expected event never came"};
            }
        }
    }

    template <class Tag>
    act::token ask(std::string_view back_end, std::string_view question, Tag tag)
    {
        return client_.async_call<std::string>(fmt::format("{}.ask", back_end),
                                               std::tuple{question}, std::move(tag));
    }

    template <class T, class... Args>
    T call(const std::string& method, const Args&... args)
    {
        std::optional<act::event<T>> reply;
        client_.async_call<T>(method, std::tie(args...),
                              loop_.by_index([&](act::event<T> done) { reply = std::move(done); }));
        run_until([&] { return reply.has_value(); });
        act::event<T> done = std::move(reply).value_or(act::event<T>{});
        if (done.error) {
            throw std::runtime_error{fmt::format("{}: {}", method, done.error.message())};
        }
        return std::move(done.value);
    }

    int answer(const std::string& back_end, std::string_view question, std::string_view text)
    {
        return call<int>(back_end + ".answer", question, text);
    }

    void await_state(const std::string& back_end, std::string_view question, std::string_view state)
    {
        const auto give_up = loop_.now() + std::chrono::seconds{10};
        while (call<std::string>(back_end + ".state", question) != state) {
            if (loop_.now() > give_up) {
                throw std::runtime_error{fmt::format("{} never became {}", question, state)};
            }
        }
    }

    std::function<void(const act::event<std::string>&)> keep_ending()
    {
        endings_.clear();
        return [this](const act::event<std::string>& done) {
            fmt::print("   <- index     {}  {}\n", done.token, done.error.message());
            endings_.push_back(done.error);
        };
    }

    void await_ending()
    {
        run_until([this] { return !endings_.empty(); });
    }

    asio::io_context io_{1};
    act::proactor loop_{io_};
    act::registry registry_{loop_};
    act::rpc::client client_;
    std::vector<act::error> endings_;
};

} // namespace tour
