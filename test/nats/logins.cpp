#include "fixture.hpp"

#include <filesystem>
#include <fstream>
#include <iterator>

namespace act::test {
namespace {

/// The files of make_logins.py.
struct login_fixture : calling_fixture {
    login_fixture()
    {
        const process_result made =
            run_process({"python3", ACT_TEST_DIR "/nats/make_logins.py", folder.path()});
        INFO(made.err);
        REQUIRE(made.exit_code == 0);
        nkey = text("member.public");
        seed = text("member.seed");
        jwt = text("member.jwt");
    }

    [[nodiscard]] std::string path(const std::string& name) const { return folder.path() / name; }

    [[nodiscard]] std::string text(const std::string& name) const
    {
        std::ifstream file{path(name)};
        return {std::istreambuf_iterator<char>{file}, {}};
    }

    std::string write(const std::string& name, const std::string& contents) const
    {
        std::ofstream{path(name)} << contents;
        return path(name);
    }

    [[nodiscard]] static nats::broker_options patiently(const nats::credentials& given)
    {
        return {.credentials = given, .connect_timeout = patience, .peer_timeout = patience};
    }

    act::error log_in(const nats_server& node, const nats::credentials& given)
    {
        return try_broker(*this, node.url(), patiently(given));
    }

    void check_refused(const nats_server& node, const nats::credentials& given,
                       const std::string& cause)
    {
        const act::error error = log_in(node, given);
        check_error(error, errc::disconnected, cause);
        CHECK_THAT(error.message(), !contains(seed.substr(4, 12)) &&
                                        !contains(text("stranger.seed").substr(4, 12)) &&
                                        !contains(jwt.substr(0, 12)));
    }

    temporary_folder folder;
    /// The member's.
    std::string nkey;
    std::string seed;
    std::string jwt;
};

TEST_CASE_METHOD(login_fixture, "nats: an NKey gets in with its own seed, and no other")
{
    const nats_server node{text("nkey.conf")};
    for (const std::string& file : {path("member.seed"), path("member.creds"),
                                    write("from_windows", "\uFEFF" + seed + "\r\n")}) {
        CHECK(!log_in(node, {.nkey = nkey, .seed_file = file}));
    }

    const std::string wrong_seed = path("stranger.seed");
    check_refused(node, {}, "Authorization Violation");
    check_refused(node, {.nkey = nkey, .seed_file = wrong_seed}, "Authorization Violation");
    check_refused(node, {.nkey = text("stranger.public"), .seed_file = wrong_seed},
                  "Authorization Violation");
}

TEST_CASE_METHOD(login_fixture, "nats: a .creds file gets in if the operator vouches for it")
{
    const nats_server node{text("operator.conf")};
    CHECK(!log_in(node, {.file = path("member.creds")}));
    CHECK(!log_in(node, {.file = write("from_windows", jwt + "\r\n" + seed + "\r\n")}));

    check_refused(node, {}, "Authorization Violation");
    for (const char* const name : {"impostor.creds", "stranger.creds", "expired.creds"}) {
        CAPTURE(name);
        check_refused(node, {.file = path(name)}, "Authorization Violation");
    }
}

TEST_CASE_METHOD(login_fixture, "nats: a login works whatever its signature starts with")
{
    // One in 256 starts with a zero, so nine runs in ten meet one.
    const nats_server node{text("nkey.conf")};
    for (int attempt = 0; attempt < 600; ++attempt) {
        const nats::broker broker{node.url(),
                                  patiently({.nkey = nkey, .seed_file = path("member.seed")})};
        const nats::client client{loop, broker, "shop"};
        run_until([&] { return broker.is_connected(); });
        REQUIRE(broker.last_error().message() == act::error{}.message());
    }
}

TEST_CASE_METHOD(login_fixture, "nats: keys do no harm at a server that asks for none")
{
    const nats_server node;
    CHECK(!log_in(node, {.nkey = nkey, .seed_file = path("member.seed")}));
    CHECK(!log_in(node, {.file = path("member.creds")}));
}

TEST_CASE_METHOD(login_fixture, "nats: a file that cannot log in is named, with what it lacks")
{
    const nats_server by_nkey{text("nkey.conf")};
    const nats_server by_operator{text("operator.conf")};
    std::string mistyped = seed;
    mistyped[30] = mistyped[30] == 'A' ? 'B' : 'A';
    const std::pair<std::string, const char*> bad_seeds[] = {
        {path("absent"), "No such file"},
        {folder.path(), "Is a directory"},
        {write("seedless", jwt), "it has no user's seed"},
        {write("cut", jwt + '\n' + seed.substr(0, 40)), "it has no user's seed"},
        {write("mistyped", jwt + '\n' + mistyped), "its seed is damaged"},
    };
    for (const auto& [file, lack] : bad_seeds) {
        const std::string cause = fmt::format("cannot log in with {}: {}", file, lack);
        check_refused(by_nkey, {.nkey = nkey, .seed_file = file}, cause);
        check_refused(by_operator, {.file = file}, cause);
    }
    for (const std::string& file : {path("member.seed"), write("empty", "")}) {
        check_refused(by_operator, {.file = file}, file + ": it has no JWT");
    }
}

TEST_CASE_METHOD(login_fixture, "nats: each attempt to log in reads the file again")
{
    const nats_server node{text("operator.conf")};
    nats::broker_options chosen = patiently({.file = write("renewed", text("expired.creds"))});
    chosen.first_backoff = std::chrono::seconds::zero(); // A call during a pause fails at once.
    const nats::broker broker{node.url(), chosen};
    const nats::client client{loop, broker, "shop"};
    check_error(call(client, "echo").error, errc::disconnected, "Authorization Violation");

    std::filesystem::rename(path("member.creds"), path("renewed"));
    CHECK(call(client, "echo").error == errc::no_responders);
}

TEST_CASE_METHOD(login_fixture, "nats: credentials in the wrong fields are refused, and not shown")
{
    const nats_server node;
    const std::string file = path("member.seed");
    const std::pair<nats::credentials, const char*> mistakes[] = {
        {{.nkey = seed, .seed_file = file}, "a seed belongs in a file"},
        {{.nkey = nkey, .seed_file = seed}, "a seed belongs in a file"},
        {{.file = text("member.creds")}, "a seed belongs in a file"},
        {{.nkey = nkey}, "go together"},
        {{.seed_file = file}, "go together"},
        {{.file = path("member.creds"), .nkey = nkey, .seed_file = file}, "not both"},
    };
    for (const auto& [given, cause] : mistakes) {
        CHECK_THROWS_WITH((nats::broker{node.url(), patiently(given)}),
                          contains(cause) && !contains(seed));
    }
}

} // namespace
} // namespace act::test
