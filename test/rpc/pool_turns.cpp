// A server's peers take turns at a thread pool.

#include "service_fixture.hpp"

#include <algorithm>
#include <future>
#include <map>
#include <random>

namespace act::test {
namespace {

/// Its one thread is held until `release`, so that the order depends on the queue alone.
class held_pool_fixture : public service_fixture {
public:
    using job_name = std::pair<int, int>; ///< The peer, and the number of its call.

    explicit held_pool_fixture(const pool_options& chosen = {.threads = 1,
                                                             .peers_take_turns = true})
        : pool_{loop, chosen}
    {
        pool_.async_run([opened = gate_.get_future()] { opened.wait(); }, [](const act::error&) {});
        server->bind("by ticket", [this](ticket<void> reply, int peer, int number) {
            pool_.run(std::move(reply), note({peer, number}));
        });
        server->bind("by coroutine", [this](int peer, int number) -> asio::awaitable<void> {
            const auto job = note({peer, number});
            co_await pool_.async_run(job, asio::use_awaitable);
        });
    }

    token submit(const char* method, int peer, int number)
    {
        const rpc::client& client = peers_.try_emplace(peer, loop, address).first->second;
        token issued;
        calls_.push_back(begin_call(loop, client, method, array_of(peer, number), {}, &issued));
        run_until([&] { return queued_ == calls_.size(); });
        return issued;
    }

    /// The jobs in the order that they ran.
    std::vector<job_name> release()
    {
        for (const auto& each : peers_) {
            check_serves(each.second); // Its cancels have arrived.
        }
        gate_.set_value();
        run_until([&] { return loop.stats().pending == 0; });
        return ran_;
    }

private:
    std::function<void()> note(job_name name)
    {
        ++queued_;
        return [this, name] { ran_.push_back(name); };
    }

    std::vector<job_name> ran_;
    std::size_t queued_ = 0;
    std::map<int, rpc::client> peers_;
    std::vector<recorder<rpc::value>> calls_;
    thread_pool pool_;
    std::promise<void> gate_;
};

TEST_CASE_METHOD(held_pool_fixture, "a polite peer's job does not wait behind a flood")
{
    const char* const method = GENERATE("by ticket", "by coroutine");
    for (int number = 0; number < 200; ++number) {
        submit(method, 0, number);
    }
    submit(method, 1, 0);
    const std::vector<job_name> ran = release();
    REQUIRE(ran.size() == 201);
    CHECK(std::ranges::find(ran, job_name{1, 0}) - ran.begin() <= 1);
}

TEST_CASE("a pool of one thread keeps its order among peers")
{
    held_pool_fixture test{{.threads = 1}};
    const std::vector<held_pool_fixture::job_name> queued{{0, 0}, {0, 1}, {0, 2}, {1, 3}, {0, 4}};
    for (const auto& [peer, number] : queued) {
        test.submit("by ticket", peer, number);
    }
    CHECK(test.release() == queued);
}

TEST_CASE_METHOD(held_pool_fixture, "each peer's jobs keep their order, and none is lost")
{
    std::mt19937 random{GENERATE(1U, 2U, 3U)};
    std::map<int, std::vector<int>> wanted;
    for (int number = 0; number < 150; ++number) {
        const int peer = static_cast<int>(random() % 6);
        const token issued = submit("by ticket", peer, number);
        // One peer's lane is emptied by its cancels.
        if (peer == 3 || random() % 4 == 0) {
            loop.cancel(issued);
        } else {
            wanted[peer].push_back(number);
        }
    }
    std::map<int, std::vector<int>> ran;
    for (const auto& [peer, number] : release()) {
        ran[peer].push_back(number);
        for (const auto& [other, all] : wanted) {
            CHECK(ran[other].size() >= std::min(all.size(), ran[peer].size() - 1));
        }
    }
    CHECK(ran == wanted);
}

} // namespace
} // namespace act::test
