#include "rounds.hpp"

#include "server_process.hpp"
#include "usage.hpp"

#include <act/rpc.hpp>

#include <unistd.h>

#include <array>
#include <csignal>
#include <deque>
#include <functional>
#include <stdexcept>

namespace act::soak {
namespace {

using namespace std::chrono_literals;

/// What happens to each of the four servers while it holds its calls.
enum fate : std::uint8_t {
    visited,   ///< Another of its clients is killed, and some of its calls are cancelled.
    paused,    ///< It is stopped, misses some deadlines, and goes on.
    outwaited, ///< It is stopped until all its calls have timed out.
    killed,    ///< It is killed, and started again.
};

constexpr std::array fates{visited, paused, outwaited, killed};
constexpr std::array survivors{visited, paused, outwaited};

class caller {
public:
    explicit caller(const load& size) : size_{size}
    {
        for (const fate each : fates) {
            servers_.emplace_back(io_);
            controls_.emplace_back(loop_, servers_.back().address(), patient_options());
            await_status(each, 0, 0);
        }
        idle_descriptors_ = all_descriptors();
        // What an earlier and smaller run left in this process is used again, so it counts.
        static const std::size_t own_idle_bytes = resident_bytes(::getpid());
        idle_bytes_ = {own_idle_bytes, sum_over_survivors(resident_bytes)};
    }

    round_cost run_round()
    {
        round_cost cost;
        cost.caller.cpu = -cpu_time(::getpid());
        cost.servers.cpu = -sum_over_survivors(cpu_time);

        connect();
        measure(cost, &side_cost::bytes_connected);
        make_calls();
        measure(cost, &side_cost::bytes_pending);
        kill_a_client();
        kill_a_server();
        pause_two_servers();
        release_calls();
        close();

        cost.caller.cpu += cpu_time(::getpid());
        cost.servers.cpu += sum_over_survivors(cpu_time);
        return cost;
    }

private:
    // The steps of a round

    void connect()
    {
        while (clients_.size() < size_.connections) {
            clients_.emplace_back(loop_, servers_[fate_of(clients_.size())].address(),
                                  patient_options());
            call(clients_.back(), "answer", {});
        }
        await_pending(0);
    }

    void make_calls()
    {
        deadline_ = loop_.start<void>([](const event<void>&) {});
        held_ = {};
        for (std::size_t index = 0; index < size_.calls; ++index) {
            const std::size_t connection = index % clients_.size();
            const rpc::client& client = clients_[connection];
            const fate ahead = fate_of(connection);
            if (ahead == killed) {
                call(client, "hold", errc::disconnected);
            } else if (ahead == outwaited) {
                call(client, "hold", errc::timed_out, {.parent = deadline_.token()});
            } else if (ahead == visited && index % 5 == 0) {
                to_cancel_.push_back(call(client, "hold", errc::cancelled));
            } else {
                call(client, "hold", {});
            }
            ++held_[ahead];
        }
        for (const fate each : fates) {
            await_status(each, held_[each], connections_to(each));
        }
        require(pending_ == size_.calls, "a call ended before its time");
    }

    void kill_a_client()
    {
        const load share{(size_.connections + 9) / 10, (size_.calls + 9) / 10};
        test::child_process visitor{
            {"/proc/self/exe", "--visit", servers_[visited].address().to_string(), "--connections",
             std::to_string(share.connections), "--calls", std::to_string(share.calls)}};
        await_status(visited, held_[visited] + share.calls,
                     connections_to(visited) + share.connections);
        visitor.signal(SIGKILL);
        held_[visited] -= to_cancel_.size();
        for (const token unwanted : std::exchange(to_cancel_, {})) {
            loop_.cancel(unwanted);
        }
        await_status(visited, held_[visited], connections_to(visited));
    }

    void kill_a_server()
    {
        const std::size_t others = pending_ - held_[killed];
        servers_[killed].restart();
        await_pending(others);
        call_each(killed, {});
        await_pending(others);
    }

    void pause_two_servers()
    {
        servers_[paused].process().stop();
        servers_[outwaited].process().stop();
        const std::size_t others = pending_ - held_[outwaited];
        call_each(paused, errc::timed_out, {.timeout = 50ms});
        call_each(visited, {});
        deadline_.default_timeout(50ms);
        await_pending(others);
        servers_[paused].process().signal(SIGCONT);
        servers_[outwaited].process().signal(SIGCONT);
        await_status(outwaited, 0, connections_to(outwaited));
        call_each(outwaited, {});
    }

    void release_calls()
    {
        for (const fate each : survivors) {
            require(!controls_[each].notify("release", std::tuple{}), "a server has gone");
        }
        await_pending(0);
    }

    void close()
    {
        clients_.clear();
        deadline_ = {};
        for (const fate each : fates) {
            await_status(each, 0, 0);
        }
        await("the descriptors to return",
              [this] { return all_descriptors() == idle_descriptors_; });
        require(loop_.stats().pending == 0, "an operation is left pending");
        first_number_ += ended_.size();
        ended_.clear();
    }

    // Calls

    /// `expected` is zero for a call that must get its own answer.
    token call(const rpc::client& client, std::string_view method, errc expected,
               const options& chosen = {})
    {
        const std::uint64_t number = first_number_ + ended_.size();
        ended_.push_back(false);
        ++pending_;
        const auto check = [this, number, expected](const event<std::uint64_t>& got) {
            require(number >= first_number_ && !ended_[number - first_number_],
                    "a call ended twice");
            ended_[number - first_number_] = true;
            --pending_;
            if (expected == errc{} ? bool{got.error} : got.error != expected) {
                throw std::runtime_error{
                    fmt::format("call {} ended wrongly: {}", number, got.error.message())};
            }
            require(got.error || got.value == answer_to(number), "a call got another's value");
        };
        return client.async_call<std::uint64_t>(method, std::tuple{number},
                                                loop_.by_index(check, chosen));
    }

    void call_each(fate server, errc expected, const options& chosen = {})
    {
        for (std::size_t index = server; index < clients_.size(); index += fates.size()) {
            call(clients_[index], "answer", expected, chosen);
        }
    }

    static fate fate_of(std::size_t connection) { return fates[connection % fates.size()]; }

    [[nodiscard]] std::size_t connections_to(fate server) const
    {
        return (size_.connections + fates.size() - 1 - server) / fates.size();
    }

    // Waiting

    static void require(bool kept, const char* breach)
    {
        if (!kept) {
            throw std::runtime_error{breach};
        }
    }

    void await(std::string_view what, const std::function<bool()>& done)
    {
        const time_point give_up = clock::now() + 2min;
        while (!done()) {
            if (clock::now() > give_up) {
                throw std::runtime_error{fmt::format("gave up waiting for {}", what)};
            }
            io_.run_for(5ms);
        }
    }

    void await_pending(std::size_t count)
    {
        await("calls to end", [&] { return pending_ == count; });
    }

    /// `connections` leaves out the one that asks.
    void await_status(fate server, std::size_t pending, std::size_t connections)
    {
        using status = std::tuple<std::size_t, std::size_t>;
        std::optional<status> latest = status{};
        const auto what = fmt::format("server {} to have {} calls and {} connections",
                                      static_cast<int>(server), pending, connections);
        await(what, [&] {
            if (latest == status{pending, connections + 1}) {
                return true;
            }
            if (std::exchange(latest, {})) {
                controls_[server].async_call<status>(
                    "status", std::tuple{},
                    loop_.by_index([&latest](const event<status>& got) { latest = got.value; }));
            }
            return false;
        });
    }

    // Measuring

    template <class Amount>
    Amount sum_over_survivors(Amount (*measured)(pid_t))
    {
        Amount sum{};
        for (const fate each : survivors) {
            sum += measured(servers_[each].process().pid());
        }
        return sum;
    }

    std::array<std::size_t, 2> all_descriptors()
    {
        return {descriptors(::getpid()), sum_over_survivors(descriptors)};
    }

    void measure(round_cost& cost, double side_cost::* figure)
    {
        const auto above = [](std::size_t bytes, std::size_t idle) {
            return static_cast<double>(bytes) - static_cast<double>(idle);
        };
        cost.caller.*figure = above(resident_bytes(::getpid()), idle_bytes_[0]);
        cost.servers.*figure = above(sum_over_survivors(resident_bytes), idle_bytes_[1]);
    }

    load size_;
    asio::io_context io_{1};
    asio::executor_work_guard<asio::io_context::executor_type> keep_running_{io_.get_executor()};
    proactor loop_{io_};
    std::deque<server_process> servers_;
    std::deque<rpc::client> controls_;
    std::deque<rpc::client> clients_;
    std::array<std::size_t, 2> idle_descriptors_{};
    std::array<std::size_t, 2> idle_bytes_{};

    /// Whether each call of this round has ended, by its number less the first.
    std::vector<bool> ended_;
    std::uint64_t first_number_ = 0;
    std::size_t pending_ = 0;
    std::array<std::size_t, fates.size()> held_{};
    std::vector<token> to_cancel_;
    /// The parent of the calls to the outwaited server, whose time starts once that is stopped.
    ticket<void> deadline_;
};

} // namespace

std::vector<round_cost> run_rounds(const load& size, std::size_t rounds)
{
    caller calling{size};
    std::vector<round_cost> costs;
    while (costs.size() < rounds) {
        costs.push_back(calling.run_round());
    }
    return costs;
}

} // namespace act::soak
