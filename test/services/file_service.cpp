// What holds on both back ends.

#include "file_fixture.hpp"

#include <asio/co_spawn.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <random>
#include <thread>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace act::test {
namespace {

constexpr open_options for_writing{.access = file_access::write, .create = true};

asio::awaitable<std::string> write_and_read_back(file_service& files, std::filesystem::path path)
{
    const open_options how{.access = file_access::read_write, .exclusive = true};
    file both = co_await files.async_open(path, how, asio::use_awaitable);
    const std::string_view text = "token";
    co_await files.async_write(both, 2, std::as_bytes(std::span{text}), asio::use_awaitable);
    co_await files.async_sync(both, asio::use_awaitable);
    std::string back(100, '?');
    back.resize(co_await files.async_read(both, 1, std::as_writable_bytes(std::span{back}),
                                          asio::use_awaitable));
    co_await files.async_close(std::move(both), asio::use_awaitable);
    co_return back;
}

TEST_CASE_METHOD(file_fixture, "files: a coroutine on a strand uses what another thread built")
{
    const auto strand = asio::make_strand(io);
    const proactor shared{strand};
    file_service stranded{shared, {.use_ring = GENERATE(true, false)}};
    auto back = asio::co_spawn(strand, write_and_read_back(stranded, folder.path() / "new"),
                               asio::use_future);
    {
        const std::jthread one{[&] { io.run_for(patience); }};
        const std::jthread other{[&] { io.run_for(patience); }};
    }
    REQUIRE(io.stopped());
    CHECK(back.get() == std::string{"\0token", 6});
}

TEST_CASE_METHOD(file_fixture, "files: open keeps, empties or refuses a file as it is told")
{
    serve_both_ways();
    const auto path = make("old", "text");
    REQUIRE(mkfifo((folder.path() / "pipe").c_str(), 0600) == 0);
    CHECK(try_open(folder.path() / "missing").error == std::errc::no_such_file_or_directory);
    CHECK(try_open(folder.path() / "pipe").error == std::errc::invalid_seek);
    CHECK(try_open(folder.path(), for_writing).error == std::errc::is_a_directory);
    CHECK(try_open(path, {.exclusive = true}).error == std::errc::file_exists);
    CHECK(try_open(path, {.truncate = true}).error == std::errc::invalid_argument);
    CHECK(try_open(path.string() + '\0' + "er").error == std::errc::invalid_argument);
    CHECK(fcntl(open(path, for_writing).native_handle(), F_GETFD) == FD_CLOEXEC);
    CHECK(contents(path) == "text");
    open(path, {.access = file_access::write, .truncate = true});
    CHECK(contents(path).empty());

    using std::filesystem::perms;
    open(folder.path() / "secret", {.create = true, .permissions = perms::owner_read});
    CHECK(status(folder.path() / "secret").permissions() == perms::owner_read);
}

TEST_CASE_METHOD(file_fixture, "files: a read is short only at the end, and faults are errors")
{
    serve_both_ways();
    const file source = open(make("source", "abcdef"));
    std::string buffer(4, '?');
    read(source, 4, buffer);
    CHECK(last_transfer().value == 2);
    read(source, std::uint64_t{1} << 32, buffer);
    CHECK(last_transfer().value == 0);
    read(source, 0, {});
    CHECK(last_transfer().value == 0);
    CHECK(std::ranges::none_of(transfers.events(), [](auto& done) { return bool{done.error}; }));

    read(source, ~std::uint64_t{0}, buffer);
    CHECK(last_transfer().error == std::errc::invalid_argument);
    read(file{}, 0, buffer);
    CHECK(last_transfer().error == std::errc::bad_file_descriptor);
    read(open(folder.path()), 0, buffer);
    CHECK(last_transfer().error == std::errc::is_a_directory);
    write(source, 0, "no");
    CHECK(last_transfer().error == std::errc::bad_file_descriptor);
    write(open("/dev/full", {.access = file_access::write}), 0, "no");
    CHECK(last_transfer().error == std::errc::no_space_on_device);
    CHECK(buffer == "ef??");
}

TEST_CASE_METHOD(file_fixture, "files: a write that fails halfway says how much it wrote")
{
    serve_both_ways();
    const file target = open(folder.path() / "target", for_writing);
    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    const rlimit tiny{3, usual.rlim_max};
    const auto disposition = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tiny);
    write(target, 0, "abcdef");
    io.restart();
    io.run_for(patience);
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, disposition);
    CHECK(transfers.only().error == std::errc::file_too_large);
    CHECK(transfers.only().value == 3);
}

TEST_CASE_METHOD(file_fixture, "files: work on a closed file never reaches the next one")
{
    serve_both_ways({.ring_entries = 4});
    const auto next_path = make("next", "untouched");
    file old = open(folder.path() / "old", for_writing);
    const bool by_close = GENERATE(false, true);
    file next;
    std::size_t ended_before_close = 0;
    on_transfer = [&](event<std::size_t> /*first*/) {
        on_transfer = transfers;
        for (std::uint64_t offset = 1; offset < 100; ++offset) {
            write(old, offset, "x");
        }
        if (by_close) {
            files->async_close(std::move(old), loop.by_index([&](event<void> closed) {
                CHECK_FALSE(closed.error);
                ended_before_close = transfers.size();
            }));
        }
        old = {};
        next = file{::open(next_path.c_str(), O_WRONLY)};
    };
    write(old, 0, "x");
    run();
    CHECK(ended_before_close == (by_close ? 99 : 0));
    CHECK(contents(folder.path() / "old") == std::string(100, 'x'));
    CHECK(contents(next_path) == "untouched");
}

TEST_CASE_METHOD(file_fixture, "files: 10,000 writes and cancels pass through four entries")
{
    serve_both_ways({.ring_entries = 4});
    const auto path = make("target", std::string(10'000, '.'));
    const file target = open(path, for_writing);
    std::mt19937 random{1};
    std::vector<token> tokens;
    std::map<token, std::size_t> offsets;
    while (tokens.size() < 10'000) {
        tokens.push_back(write(target, tokens.size(), "x"));
        offsets[tokens.back()] = tokens.size() - 1;
        if (random() % 500 == 0) {
            io.poll_one();
        }
        loop.cancel(tokens[random() % tokens.size()]);
    }
    run();
    REQUIRE(transfers.size() == tokens.size());
    std::string reported(10'000, '?');
    for (const event<std::size_t>& done : transfers.events()) {
        reported[offsets.at(done.token)] = !done.error                     ? 'x'
                                           : done.error == errc::cancelled ? '.'
                                                                           : '!';
    }
    CHECK((contents(path) == reported));
}

TEST_CASE_METHOD(file_fixture, "files: an open that races with its cancel leaks no descriptor")
{
    serve_both_ways();
    const recorder<file> opened;
    for (int n = 0; n < 200; ++n) {
        const token opening =
            files->async_open(folder.path() / "new", for_writing, loop.by_index(opened));
        if (n % 2 == 0) {
            io.restart();
            io.poll_one();
        }
        loop.cancel(opening);
    }
    run();
    CHECK(opened.size() == 200);
    CHECK(std::ranges::all_of(opened.events(), [](const event<file>& done) {
        return done.value.is_open() ? !done.error : done.error == errc::cancelled;
    }));
}

TEST_CASE_METHOD(file_fixture, "files: an operation over the bound is refused")
{
    serve_both_ways({.threads = 1, .max_queued = 2});
    const file target = open(folder.path() / "target", for_writing);
    // A thread may keep up for a while, but not with thousands that each wait for the disk.
    for (int n = 0; n < 5000; ++n) {
        files->async_sync(target, loop.by_index(endings));
    }
    run();
    const auto refused =
        std::ranges::count(endings.events(), errc::overloaded, &event<void>::error);
    CHECK(refused > 0);
    CHECK(std::ranges::count(endings.events(), act::error{}, &event<void>::error) ==
          5000 - refused);
}

TEST_CASE_METHOD(file_fixture, "files: whatever ends first, no buffer is freed while in use")
{
    serve_both_ways();
    const bool use_ring = !files->ring_refusal();
    const auto path = make("source", std::string(1 << 16, 'x'));
    const file source = open(path);
    const file target = open(path, for_writing);

    std::optional<proactor> doomed{std::in_place, io};
    std::optional<group> owner{std::in_place, *doomed};
    std::optional<file_service> theirs{std::in_place, *doomed, file_options{.use_ring = use_ring}};
    const auto alive = std::make_shared<int>();
    for (int n = 0; n < 64; ++n) {
        const auto buffer = std::make_shared<std::vector<std::byte>>(1 << 16);
        const auto tagged = doomed->by_index(
            transfer_handler{[this, alive, buffer](event<std::size_t> done) { transfers(done); }},
            {.group = *owner});
        n % 2 == 0 ? theirs->async_read(source, 0, *buffer, tagged)
                   : theirs->async_write(target, 0, *buffer, tagged);
    }
    if (GENERATE(false, true)) {
        io.restart();
        io.poll_one();
    }

    std::size_t expected = 64;
    SECTION("the service")
    {
        theirs.reset();
    }
    SECTION("a shutdown")
    {
        doomed->shutdown();
        theirs->async_sync(target, doomed->by_index(endings));
        run();
        CHECK(endings.only().error == errc::shut_down);
    }
    SECTION("the group")
    {
        expected = transfers.size();
        owner.reset();
    }
    SECTION("the proactor")
    {
        expected = transfers.size();
        doomed.reset();
        run();
        theirs.reset();
    }
    run();
    CHECK(transfers.size() == expected);
    CHECK(alive.use_count() == 1);
}

TEST_CASE_METHOD(file_fixture, "files: a handler can reuse its record, and destroy the service")
{
    serve_both_ways();
    const file target = open(folder.path() / "target", for_writing);
    const std::array byte{std::byte{'x'}};
    std::uint64_t written = 0;
    operation<std::size_t> record{[&](event<std::size_t> done) {
        written += done.value;
        if (written < 50 && !done.error) {
            files->async_write(target, written, byte, loop.by_pointer(record));
        } else {
            files.reset();
        }
    }};
    files->async_write(target, 0, byte, loop.by_pointer(record));
    run();
    CHECK(contents(folder.path() / "target") == std::string(50, 'x'));
}

} // namespace
} // namespace act::test
