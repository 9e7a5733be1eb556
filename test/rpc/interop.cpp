// Real peers: Neovim as a server, and pynvim as a client.

#include "service_fixture.hpp"
#include "support/child_process.hpp"

#include <csignal>

namespace act::test {
namespace {

struct neovim_fixture : service_fixture {
    /// Neovim says where it listens once it is ready.
    static constexpr const char* announce =
        "lua io.write(vim.fn.serverstart('127.0.0.1:0'), '\\n') io.flush()";

    temporary_folder home;
    child_process neovim{
        {"env", "XDG_CACHE_HOME=" + home.path().string(), "XDG_STATE_HOME=" + home.path().string(),
         "TMPDIR=" + home.path().string(), "nvim", "--clean", "--headless", "-n", "-c", announce}};
    rpc::client client{loop, neovim.read_line()};
};

TEST_CASE_METHOD(neovim_fixture, "Neovim answers pipelined calls, errors and handles")
{
    std::vector<recorder<rpc::value>> doubles(100);
    for (std::size_t number = 0; number < doubles.size(); ++number) {
        doubles[number] =
            begin_call(loop, client, "nvim_eval", array_of(fmt::format("2 * {}", number)));
    }
    for (std::size_t number = 0; number < doubles.size(); ++number) {
        CHECK(outcome(doubles[number]).value == rpc::value::of(2 * number));
    }
    CHECK_FALSE(client.is_act());
    CHECK_THAT(call(client, "nope").error.message(), contains("Invalid method"));
    CHECK_THAT(call(client, "nvim_eval", array_of("1 +")).error.message(), contains("E15"));

    const rpc::value buffer = call(client, "nvim_get_current_buf").value;
    CHECK(buffer.as<msgpack::type::ext>().type() == 0);
    const rpc::value lines = array_of("one", "two");
    CHECK_FALSE(client.notify("nvim_buf_set_lines", array_of(buffer, 0, -1, true, lines)));
    CHECK(call(client, "nvim_buf_get_lines", array_of(buffer, 0, -1, true)).value == lines);
    CHECK(client.strays() == 0);
}

TEST_CASE_METHOD(neovim_fixture, "Neovim takes no harm from calls that have metadata")
{
    const rpc::peer sender = client.with({{"authorization", "secret"}, {"id-bin", "\xff"}});
    for (const char* const when : {"before the hello is answered", "after"}) {
        CAPTURE(when);
        CHECK_FALSE(sender.notify("nvim_set_var", array_of("when", when)));
        const auto first = begin_call(loop, sender, "nvim_get_var", array_of("when"));
        CHECK(call(sender, "nvim_eval", array_of("v:errmsg")).value == rpc::value::of(""));
        CHECK(outcome(first).value == rpc::value::of(when));
    }
    CHECK(client.strays() == 0);
    CHECK_FALSE(client.close_reason());
}

TEST_CASE_METHOD(neovim_fixture, "Neovim calls back, and understands an error")
{
    bind_usual(client);
    const auto info = call(client, "nvim_get_api_info").value.as<std::vector<rpc::value>>();
    const auto evaluate = [&](std::string_view request) {
        return call(client, "nvim_eval",
                    array_of(fmt::format("rpcrequest({}, {})", info.at(0), request)));
    };
    CHECK(evaluate("'add', 20, 22").value == rpc::value::of(42));
    CHECK_THAT(evaluate("'fail', 'said by act'").error.message(), contains("said by act"));
}

TEST_CASE_METHOD(neovim_fixture, "Neovim's late reply is refused, and its death ends a call")
{
    CHECK(call(client, "nvim_eval", array_of("1")).value == rpc::value::of(1));
    token issued;
    const auto unwanted = begin_call(loop, client, "nvim_eval", array_of("2"), {}, &issued);
    neovim.signal(SIGSTOP);
    io.poll();
    loop.cancel(issued);
    neovim.signal(SIGCONT);
    CHECK(call(client, "nvim_eval", array_of("3")).value == rpc::value::of(3));
    CHECK(unwanted.size() == 1);
    CHECK(client.strays() == (unwanted.only().error == errc::cancelled ? 1 : 0));

    CHECK(call(client, "nvim_command", array_of("quitall!")).error == errc::disconnected);
}

TEST_CASE_METHOD(service_fixture, "pynvim calls, gets errors, and is called back")
{
    int doubled = 0;
    server->bind("call_me", [&](const rpc::request& call) {
        const rpc::peer caller = call.caller();
        caller.async_call<int>("twice", array_of(21), loop.by_index([&, caller](event<int> done) {
            doubled = done.value;
            CHECK_FALSE(caller.notify("stop", array_of()));
        }));
    });
    child_process python{
        {"/usr/bin/python3", ACT_TEST_DIR "/rpc/pynvim_client.py", std::to_string(address.port())}};
    take_held().complete(rpc::value::of("later"));
    CHECK(await_close() == errc::disconnected);

    const process_result result = python.wait();
    CAPTURE(result.err);
    CHECK(result.exit_code == 0);
    CHECK(result.out == "3\n"
                        "{'key': [None, 2.0, b'\\xff']}\n"
                        "'later'\n"
                        "error: boom\n"
                        "error: \"add\" takes 2 arguments, not 1\n"
                        "error: unknown method \"nope\"\n"
                        "'\\ufffd' True\n"
                        "'\\u20ac' True\n"
                        "'u' True\n");
    CHECK(doubled == 42);
}

} // namespace
} // namespace act::test
