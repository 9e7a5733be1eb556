// Remote partitions on a transport that is not RPC, and that answers when the test says.

#include "support/fixture.hpp"

#include <act/reduce.hpp>

namespace act::test {
namespace {

struct mailbox {
    template <class T, class Tag>
    void async_call(std::string_view method, std::tuple<> /*arguments*/, Tag&& tagged)
    {
        methods.emplace_back(method);
        calls.push_back(loop.initiate<T>(std::forward<Tag>(tagged)).release());
    }

    initiator loop;
    std::vector<std::string> methods{};
    std::vector<token> calls{};
};

struct transport_fixture : loop_fixture {
    static void append(std::string& text, const std::string& more) { text += more; }
    static std::string blank() { return {}; }

    bool answer(std::size_t call, const std::string& text)
    {
        return loop.complete(post->calls.at(call), text);
    }

    void wait_for_calls(std::size_t count)
    {
        run_until([&] { return post->calls.size() == count; });
    }

    using joining = reduce::handler<decltype(&blank), decltype(&append), decltype(&append)>;

    std::shared_ptr<mailbox> post = std::make_shared<mailbox>(mailbox{loop});
    recorder<std::string> done;
    reduce::reducer<joining> subject{loop, {"join", blank, append, append}};
};

TEST_CASE_METHOD(transport_fixture, "reduce: answers merge in partition order, once each")
{
    subject.add_remote("b", post);
    subject.add_remote("a", post);
    subject.async_run(loop.by_index(done));
    CHECK(post->methods == std::vector<std::string>{"join.b", "join.a"});
    CHECK(answer(1, "second"));
    CHECK_FALSE(answer(1, "again"));
    io.poll();
    CHECK(done.size() == 0);
    CHECK(answer(0, "first "));
    run();
    CHECK(done.only().value == "first second");
}

TEST_CASE_METHOD(transport_fixture, "reduce: the late answer of an earlier attempt is not counted")
{
    subject.add_remote("a", post, reduce::fail_over(3));
    subject.async_run(loop.by_index(done));
    loop.fail(post->calls.at(0), errc::timed_out);
    wait_for_calls(2);
    CHECK_FALSE(answer(0, "late"));
    CHECK(answer(1, "replica"));
    run();
    CHECK(done.only().value == "replica");
    CHECK(post->calls.size() == 2);
}

TEST_CASE_METHOD(transport_fixture, "reduce: a silent worker gives way to a replica")
{
    const auto silent = std::make_shared<mailbox>(mailbox{loop});
    subject.add_replicas("a", std::vector{silent, post},
                         reduce::fail_over(2, std::chrono::milliseconds{5}));
    subject.async_run(loop.by_index(done));
    run();
    CHECK(silent->calls.size() == 1);
    CHECK(post->calls.size() == 1);
    CHECK(done.only().error == errc::timed_out);
}

TEST_CASE_METHOD(transport_fixture, "reduce: a handler's own failure is not tried again")
{
    subject.add_remote("a", post, reduce::fail_over(3));
    subject.async_run(loop.by_index(done));
    loop.fail(post->calls.at(0), explain(errc::failed, "overflow"));
    run();
    CHECK(post->calls.size() == 1);
    CHECK(done.only().error.message() == "join is missing 1 of 1 partitions: a (overflow)");
}

TEST_CASE_METHOD(transport_fixture, "reduce: a timeout names only the partitions that are missing")
{
    for (const char* const name : {"a", "b", "c"}) {
        subject.add_remote(name, post);
    }
    subject.async_run(loop.by_index(done, {.timeout = std::chrono::milliseconds{200}}));
    answer(1, "partial");
    run();
    CHECK(done.only().error == errc::timed_out);
    CHECK(done.only().error.message() == "join is missing 2 of 3 partitions: a, c (timed out)");
    CHECK(done.only().value.empty());
}

TEST_CASE_METHOD(transport_fixture, "reduce: a partition needs a worker")
{
    CHECK_THROWS_AS(subject.add_replicas("a", std::vector<std::shared_ptr<mailbox>>{}),
                    std::invalid_argument);
}

} // namespace
} // namespace act::test
