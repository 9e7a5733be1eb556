#include "support/catch.hpp"
#include "support/servers.hpp"

namespace act::test {
namespace {

process_result ask_memcached(const std::string& server, std::vector<std::string> words)
{
    words.insert(words.begin(), {ACT_SAMPLES_DIR "/memcached_client", "--server", server});
    return run_process(words);
}

TEST_CASE("memcached_client: sets, gets and deletes")
{
    const loopback_server server = start_memcached();
    const process_result done =
        ask_memcached(server.address(), {"set", "a", "two words", "get", "a", "delete", "a"});
    CHECK(done.out == "a stored\na two words\na deleted\n");
    CHECK(done.exit_code == 0);

    const process_result failed = ask_memcached(server.address(), {"get", "a", "get", "a b"});
    CHECK_THAT(failed.err, contains("\"a\": not found") && contains("\"a b\": a key has"));
    CHECK(failed.exit_code == 1);
    CHECK_THAT(ask_memcached(server.address(), {"set", "a"}).err, contains("set KEY VALUE"));
}

TEST_CASE("memcached_client: the server must be named, and be there")
{
    const process_result unnamed = run_process({ACT_SAMPLES_DIR "/memcached_client", "get", "a"});
    CHECK_THAT(unnamed.err, contains("--server is required"));
    CHECK(unnamed.exit_code == 2);

    const temporary_folder empty;
    const process_result absent = ask_memcached(empty.path() / "socket", {"get", "a"});
    CHECK_THAT(absent.err, contains("cannot connect to unix:"));
    CHECK(absent.exit_code == 1);
}

} // namespace
} // namespace act::test
