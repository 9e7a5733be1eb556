// Each shape of co_await that the docs show. g++ 12 destroys some other temporaries twice, so these
// count theirs. The file is built twice: as the other tests are, and with -O2.

#include "support/counted.hpp"
#include "support/fixture.hpp"

#include <act/channel/channel.hpp>
#include <act/rpc.hpp>
#include <act/services/file_service.hpp>
#include <act/services/thread_pool.hpp>
#include <act/services/timer_service.hpp>

#include <asio/co_spawn.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/use_awaitable.hpp>

#include <filesystem>
#include <span>

namespace act::test::await_shapes {
namespace {

using namespace std::chrono_literals;
using unix_socket = asio::local::stream_protocol::socket;

struct counted_number : counted {
    counted_number(int given = 0) : number{given} {}

    template <class Packer>
    void msgpack_pack(Packer& out) const
    {
        out.pack(number);
    }

    void msgpack_unpack(const msgpack::object& source) { number = source.as<int>(); }

    int number;
};

struct counted_path : counted {
    explicit counted_path(std::filesystem::path given) : path{std::move(given)} {}
    operator std::filesystem::path() const { return path; }

    std::filesystem::path path;
};

/// A request and its reply are one byte each.
struct byte_codec : codec {
    static constexpr id_policy ids = id_policy::in_order();

    static void encode(byte_buffer& out, outgoing_call /*call*/, const counted_number& request)
    {
        out.push_back(static_cast<char>(request.number));
    }

    static frame scan(std::string_view /*input*/) { return frame::reply_to_oldest(1); }

    static void decode(std::string_view reply, ticket<counted_number>& caller)
    {
        std::move(caller).complete(counted_number{reply.front()});
    }
};

void look_up(ticket<counted_number> work, const counted_number& key)
{
    std::move(work).complete(key);
}

// Each gives seven.

asio::awaitable<int> on_a_service(const initiator& loop)
{
    timer_service timers{loop};
    co_await timers.async_wait(1ms, asio::use_awaitable);
    const counted_number found =
        co_await loop.async<counted_number>(asio::use_awaitable, look_up, counted_number{7});
    co_return found.number;
}

asio::awaitable<int> on_a_socket(const initiator& loop)
{
    unix_socket near{loop.get_executor()};
    unix_socket far{loop.get_executor()};
    asio::local::connect_pair(near, far);
    std::array<char, 7> bytes{};
    far.send(asio::buffer(bytes));
    const std::size_t size = co_await near.async_read_some(
        asio::buffer(bytes), loop.with({.timeout = 1h}, asio::use_awaitable));
    try {
        co_await near.async_read_some(asio::buffer(bytes),
                                      loop.with({.timeout = 1ms}, asio::use_awaitable));
    } catch (const asio_system_error& thrown) {
        co_return thrown.code() == errc::timed_out ? static_cast<int>(size) : 0;
    }
    co_return 0;
}

asio::awaitable<int> on_a_combinator(const initiator& loop)
{
    auto ask = [&loop, key = counted_number{7}](std::size_t, child_tag<counted_number> child) {
        loop.async<counted_number>(std::move(child), look_up, key);
    };
    const std::vector<event<counted_number>> answers =
        co_await async_all<counted_number>(loop, 3, ask, asio::use_awaitable);
    co_return answers.at(2).value.number;
}

asio::awaitable<int> on_files(const initiator& loop)
{
    const temporary_folder folder;
    const std::string text = "7 bytes";
    file_service files{loop};
    file log = co_await files.async_open(counted_path{folder.path() / "log"},
                                         {.access = file_access::write, .create = true},
                                         asio::use_awaitable);
    co_await files.async_write(log, 0, std::as_bytes(std::span{text}), asio::use_awaitable);
    co_await files.async_sync(log, asio::use_awaitable);
    co_await files.async_close(std::move(log), asio::use_awaitable);
    co_return static_cast<int>(std::filesystem::file_size(folder.path() / "log"));
}

asio::awaitable<int> on_a_channel(const initiator& loop)
{
    unix_socket near{loop.get_executor()};
    unix_socket far{loop.get_executor()};
    asio::local::connect_pair(near, far);
    char request = 0;
    far.async_read_some(asio::buffer(&request, 1), [&](std::error_code, std::size_t size) {
        far.send(asio::buffer(&request, size));
    });
    channel<byte_codec> bytes{loop, make_transport(std::move(near))};
    const counted_number reply =
        co_await bytes.async_call<counted_number>(counted_number{7}, asio::use_awaitable);
    co_return reply.number;
}

asio::awaitable<int> on_a_remote_call(const initiator& loop)
{
    rpc::server server{loop};
    server.bind("add", [](counted_number a, int b) -> asio::awaitable<counted_number> {
        co_return counted_number{a.number + b};
    });
    const rpc::client client{loop, server.listen("127.0.0.1:0")};
    const counted_number sum = co_await client.async_call<counted_number>(
        "add", std::tuple{counted_number{3}, 4}, asio::use_awaitable);
    co_return sum.number;
}

struct counted_pair {
    counted_number left;
    int right = 0;
    MSGPACK_DEFINE(left, right)
};

asio::awaitable<int> with_a_struct(const initiator& loop)
{
    rpc::server server{loop};
    server.bind("add", [](const counted_pair& both) { return both.left.number + both.right; });
    const rpc::client client{loop, server.listen("127.0.0.1:0")};
    const counted_pair both{3, 4};
    const std::tuple params{both};
    const int tied = co_await client.async_call<int>("add", std::tie(both), asio::use_awaitable);
    const int named = co_await client.async_call<int>("add", params, asio::use_awaitable);
    co_return tied == named ? tied : 0;
}

asio::awaitable<int> on_a_declared_method(const initiator& loop)
{
    static constexpr rpc::method<int(counted_pair, counted_number, std::optional<counted_number>)>
        add{"add"};
    rpc::server server{loop};
    server.bind(add, [](const counted_pair& both, const counted_number& more,
                        const std::optional<counted_number>& /*unused*/) {
        return both.left.number + both.right + more.number;
    });
    const rpc::client client{loop, server.listen("127.0.0.1:0")};
    const counted_pair both{1, 2};
    co_return co_await client.async_call(add, both, counted_number{4}, 0);
}

asio::awaitable<int> on_a_pool(const initiator& loop)
{
    thread_pool pool{loop, {.threads = 1}};
    const counted_number one{1};
    const auto copied = [two = std::make_shared<int>(2)] { return *two; };
    auto move_only = [four = std::make_unique<int>(4)] { return *four; };
    int sum = co_await pool.async_run([&one] { return one.number; }, asio::use_awaitable);
    sum += co_await pool.async_run(copied, asio::use_awaitable);
    sum += co_await pool.async_run(moved(move_only), asio::use_awaitable);
    co_return sum;
}

/// A service's lambda is a temporary, but of a function that has no co_await.
template <class Token>
auto async_seven(const initiator& loop, Token&& token)
{
    auto service = [seven = counted_number{7}](ticket<int> work) {
        std::move(work).complete(seven.number);
    };
    static_assert(detail::names_awaitable_token<decltype(service)> ||
                  !detail::await_destroys_twice);
    return loop.async<int>(std::forward<Token>(token), std::move(service));
}

asio::awaitable<int> on_a_written_service(const initiator& loop)
{
    co_return co_await async_seven(loop, asio::use_awaitable);
}

// The shapes that g++ 12 gets wrong are refused there, and only with a token that is awaited.

template <class Given, class Token = const asio::use_awaitable_t<>&>
constexpr bool is_refused = detail::unsafe_to_await<Token, Given>;

[[maybe_unused]] auto make_owning_lambda()
{
    return [text = std::string{}] { return text; };
}

using owning_lambda = decltype(make_owning_lambda());

static_assert(is_refused<owning_lambda> == detail::await_destroys_twice);
static_assert(is_refused<counted_pair> == detail::await_destroys_twice);
static_assert(is_refused<std::tuple<int, std::pair<counted_pair, int>>,
                         with_options<asio::use_awaitable_t<>>> == detail::await_destroys_twice);
static_assert(is_refused<std::tuple<counted_pair&&>> == detail::await_destroys_twice);
static_assert(!is_refused<owning_lambda&> && !is_refused<std::tuple<const counted_pair&>> &&
              !is_refused<std::tuple<std::string, std::vector<counted_pair>>> &&
              !is_refused<retry_policy> && !is_refused<owning_lambda, tag<recorder<int>>>);

} // namespace

TEST_CASE_METHOD(loop_fixture, "each co_await in the docs destroys what it constructs, once")
{
    const std::array shapes{on_a_service,         on_a_socket,         on_a_combinator, on_files,
                            on_a_channel,         on_a_remote_call,    with_a_struct,   on_a_pool,
                            on_a_written_service, on_a_declared_method};
    const std::size_t shape = GENERATE_COPY(range(std::size_t{0}, shapes.size()));
    CAPTURE(shape);
    // Tags and tokens hold the loop, so its count of owners counts them.
    const long owners = loop.driver().use_count();
    const recorder<int> ended;
    asio::co_spawn(io, shapes.at(shape)(loop), loop.by_index(ended));
    run();
    CHECK(ended.only().error == std::error_code{});
    CHECK(ended.only().value == 7);
    CHECK(counted::live.empty());
    CHECK(loop.driver().use_count() == owners);
}

} // namespace act::test::await_shapes
