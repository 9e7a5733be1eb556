// The total value, in cents, of the back-ordered items in shopping carts: a parallel reduce.
//
//     backorders --carts carts.msgpack
//
//     backorders --worker east --carts east.msgpack --port 7001 &
//     backorders --worker west --carts west.msgpack --port 7002 &
//     backorders --workers east=127.0.0.1:7001,west=127.0.0.1:7002
//
//     backorders --nats nats://127.0.0.1:4222 --worker east --carts east.msgpack &
//     backorders --nats nats://127.0.0.1:4222 --workers east

#include "carts.hpp"
#include "support/command_line.hpp"
#include "support/nats.hpp"
#include "support/serving.hpp"

#include <act/reduce.hpp>
#include <act/rpc.hpp>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <deque>
#include <map>
#include <ranges>
#include <stdexcept>
#include <thread>

namespace {

using cents = std::uint64_t;

struct settings {
    std::string file;
    std::size_t count = 100'000;
    std::uint32_t seed = 1;
    std::size_t threads = 0;
    std::string user;
    std::uint32_t timeout_ms = 60'000;
    std::string partition;
    std::uint32_t slow_ms = 0;
    sample::listen_flags listen;
    sample::nats_flags broker{.subject = "carts"};
    std::string workers;
};

/// Nothing is negative, so whether a total overflows does not depend on the order of its terms.
void add(cents& total, cents price, std::uint64_t quantity = 1)
{
    cents value = 0;
    if (__builtin_mul_overflow(price, quantity, &value) ||
        __builtin_add_overflow(total, value, &total)) {
        throw act::explain(act::errc::failed, "the total overflows 64 bits");
    }
}

void print_line(const auto& line)
{
    fmt::print("{}\n", line);
    if (std::fflush(stdout) != 0) {
        throw std::system_error{errno, std::generic_category(), "cannot write"};
    }
}

/// The one handler, for all three roles. Its parameter is a user, or empty for everybody.
auto backorders(std::chrono::milliseconds pause = {})
{
    return act::reduce::handler{
        .name = "backorders",
        .make = [] { return cents{0}; },
        .evaluate =
            [pause](cents& total, const cart& each) {
                if (pause.count() != 0) {
                    print_line("evaluating " + each.user);
                    std::this_thread::sleep_for(pause);
                }
                for (const cart_item& item : each.items) {
                    if (item.backordered) {
                        add(total, item.price_cents, item.quantity);
                    }
                }
            },
        .merge = [](cents& total, cents part) { add(total, part); },
        .filter = [](const cart& each,
                     const std::string& user) { return user.empty() || each.user == user; }};
}

using totaller = act::reduce::reducer<decltype(backorders())>;

std::vector<cart> load_carts(const settings& chosen)
{
    return chosen.file.empty() ? make_up_carts(chosen.count, chosen.seed) : read_carts(chosen.file);
}

void print_total(asio::io_context& io, act::proactor& loop, const totaller& total,
                 const settings& chosen)
{
    act::event<cents> outcome;
    total.async_run(chosen.user,
                    loop.by_index([&](act::event<cents> done) { outcome = done; },
                                  {.timeout = std::chrono::milliseconds{chosen.timeout_ms}}));
    io.run();
    if (outcome.error) {
        throw act::system_error{outcome.error};
    }
    print_line(outcome.value);
}

void run_alone(asio::io_context& io, act::proactor& loop, const settings& chosen)
{
    act::thread_pool pool{loop, {.threads = chosen.threads}};
    totaller total{loop, backorders()};
    total.add_local("carts", pool, load_carts(chosen));
    print_total(io, loop, total, chosen);
}

void run_worker(asio::io_context& io, act::proactor& loop, const settings& chosen)
{
    act::thread_pool pool{loop, {.threads = chosen.threads}};
    totaller total{loop, backorders(std::chrono::milliseconds{chosen.slow_ms})};
    total.add_local(chosen.partition, pool, load_carts(chosen));
    act::rpc::server server{loop};
    total.serve(server);
    sample::nats_access nats{io, loop, chosen.broker};
    nats.serve(server);
    sample::serve(io, loop, server, chosen.listen.where());
}

void run_coordinator(asio::io_context& io, act::proactor& loop, const settings& chosen)
{
    std::deque<act::rpc::client> clients;
    std::map<std::string, std::vector<act::rpc::client*>> replicas;
    for (const auto part : std::views::split(chosen.workers, ',')) {
        const std::string_view worker{part.begin(), part.end()};
        const std::size_t equals = worker.find('=');
        if (equals == std::string_view::npos) {
            throw std::invalid_argument{
                fmt::format("--workers takes PARTITION=HOST:PORT, not '{}'", worker)};
        }
        replicas[std::string{worker.substr(0, equals)}].push_back(
            &clients.emplace_back(loop, act::endpoint{worker.substr(equals + 1)}));
    }
    totaller total{loop, backorders()};
    for (const auto& [partition, holders] : replicas) {
        total.add_replicas(partition, holders);
    }
    print_total(io, loop, total, chosen);
}

/// The broker finds the workers, and one client reaches them all.
void run_coordinator_on_nats(asio::io_context& io, act::proactor& loop, const settings& chosen)
{
    const sample::nats_access nats{io, loop, chosen.broker};
    act::rpc::client workers{loop, nats.address(), nats.dialling()};
    totaller total{loop, backorders()};
    for (const auto part : std::views::split(chosen.workers, ',')) {
        const std::string partition{part.begin(), part.end()};
        if (partition.find('=') != std::string::npos) {
            throw std::invalid_argument{"with --nats, --workers takes only names of partitions"};
        }
        total.add_remote(partition, workers);
    }
    print_total(io, loop, total, chosen);
}

void run(const settings& chosen)
{
    const bool is_worker = !chosen.partition.empty();
    const bool is_coordinator = !chosen.workers.empty();
    if (is_coordinator && (is_worker || !chosen.file.empty())) {
        throw std::invalid_argument{"--workers goes with neither --worker nor --carts"};
    }
    if (is_worker ? !chosen.user.empty() : chosen.slow_ms != 0) {
        throw std::invalid_argument{"--slow is only for a worker, and --user is not for one"};
    }
    const bool on_nats = !chosen.broker.url.empty();
    if (on_nats && !is_worker && !is_coordinator) {
        throw std::invalid_argument{"--nats goes with --worker or --workers"};
    }
    asio::io_context io;
    act::proactor loop{io};
    if (is_coordinator && on_nats) {
        run_coordinator_on_nats(io, loop, chosen);
    } else if (is_coordinator) {
        run_coordinator(io, loop, chosen);
    } else if (is_worker) {
        run_worker(io, loop, chosen);
    } else {
        run_alone(io, loop, chosen);
    }
}

} // namespace

int main(int argc, char** argv)
{
    settings chosen;
    sample::command_line flags{
        "backorders", "Prints the total value, in cents, of the back-ordered items in carts."};
    flags.option("carts", "Read MessagePack carts from this file", chosen.file)
        .option("count", "Without a file, make up this many", chosen.count, 0, 10'000'000)
        .option("seed", "Which carts to make up", chosen.seed)
        .option("threads", "Threads to use, or 0 for one a core", chosen.threads, 0, 1024)
        .option("user", "Count only this user's carts", chosen.user)
        .option("timeout", "Milliseconds to wait for the total", chosen.timeout_ms)
        .option("workers",
                "Ask these: PARTITION=HOST:PORT,... A repeated name is a replica. With --nats: "
                "PARTITION,...",
                chosen.workers)
        .option("worker", "Serve the carts as the partition of this name", chosen.partition)
        .option("slow", "As a worker, name each cart and spend these milliseconds on it",
                chosen.slow_ms);
    chosen.broker.add_to(flags);
    return chosen.listen.add_to(flags).run(argc, argv, [&] { run(chosen); });
}
