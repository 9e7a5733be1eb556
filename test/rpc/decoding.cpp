// What a typed value takes from the bytes, and what it says when they do not fit.

#include "rpc/wire_error.hpp"
#include "service_fixture.hpp"
#include "support/deferred.hpp"

#include <asio/co_spawn.hpp>

#include <chrono>
#include <complex>
#include <forward_list>
#include <list>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace act::test::decoding {

enum class size_code : std::uint8_t { small, large };
enum class named_colour : std::uint8_t { red };

/// It has an `as` adaptor, and no default constructor.
struct made_whole {
    explicit made_whole(int given) : number{given} {}
    int number;
};

} // namespace act::test::decoding

MSGPACK_ADD_ENUM(act::test::decoding::size_code)

template <>
struct msgpack::adaptor::convert<act::test::decoding::named_colour> {
    void operator()(const msgpack::object& source, act::test::decoding::named_colour& colour) const
    {
        if (source.as<std::string_view>() != "red") {
            throw msgpack::type_error{};
        }
        colour = act::test::decoding::named_colour::red;
    }
};

template <>
struct msgpack::adaptor::as<act::test::decoding::made_whole> {
    act::test::decoding::made_whole operator()(const msgpack::object& source) const
    {
        return act::test::decoding::made_whole{source.as<int>() + 1};
    }
};

namespace act::test::decoding {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using std::chrono::sys_time;

// Nothing here has a default, so that a member which is left unset shows.
// NOLINTBEGIN(*-member-init, *-avoid-c-arrays)

struct item {
    std::string product;
    int quantity;
    std::optional<std::string> note;
    MSGPACK_DEFINE(product, quantity, note)
};

struct order {
    std::uint64_t id;
    std::vector<item> items;
    std::optional<double> discount;
    MSGPACK_DEFINE_MAP(id, items, MSGPACK_NVP("off", discount))
};

class rushed : public order {
public:
    [[nodiscard]] int hours() const { return hours_; }
    MSGPACK_DEFINE_ARRAY(MSGPACK_BASE_ARRAY(order), hours_)

private:
    int hours_;
};

struct labelled : item {
    char label[4];
    short corners[2];
    MSGPACK_DEFINE_MAP(MSGPACK_BASE_MAP(item), label, corners)
};

struct page {
    std::array<char, 4096> bytes;
    MSGPACK_DEFINE(bytes)
};

struct behind_pointer {
    struct parts {
        int number;
        std::array<char, 4096> key;
    };
    std::shared_ptr<parts> own = std::make_shared<parts>();
    MSGPACK_DEFINE(own->number, own->key)
};

struct stamped {
    std::chrono::system_clock::time_point at;
    std::vector<std::chrono::sys_days> days;
    std::chrono::milliseconds took;
    const char* unsent;
    MSGPACK_DEFINE(at, days, took)
};

/// Hides one of the macro's functions.
struct checked_item : item {
    void msgpack_unpack(const msgpack::object& source)
    {
        item::msgpack_unpack(source);
        quantity = std::min(quantity, 10);
    }
};

/// The macro, copied out to add a step.
struct summed {
    int left, right, sum;

    template <class Packer>
    void msgpack_pack(Packer& out) const
    {
        msgpack::type::make_define_array(left, right).msgpack_pack(out);
    }

    void msgpack_unpack(const msgpack::object& source)
    {
        msgpack::type::make_define_array(left, right).msgpack_unpack(source);
        sum = left + right;
    }

    template <class Object>
    void msgpack_object(Object* /*out*/, msgpack::zone& /*memory*/) const
    {
    }
};

/// The macro's three functions, with a form of their own.
struct negated {
    int number, untouched;

    template <class Packer>
    void msgpack_pack(Packer& out) const
    {
        out.pack_array(1).pack(-number).pack_nil();
    }

    void msgpack_unpack(const msgpack::object& source) { number = -source.as<int>(); }

    template <class Object>
    void msgpack_object(Object* /*out*/, msgpack::zone& /*memory*/) const
    {
    }
};

struct branch { // NOLINT(misc-no-recursion)
    std::vector<branch> left, right;
    MSGPACK_DEFINE(left, right)
};

struct viewing {
    std::string_view text;
    MSGPACK_DEFINE(text)
};

// NOLINTEND(*-member-init, *-avoid-c-arrays)

/// Keys and values in turn.
template <class... Parts>
rpc::value map_of(const Parts&... parts)
{
    std::string bytes{array_of(parts...).bytes()};
    bytes.front() = static_cast<char>(0x80 + (sizeof...(Parts) / 2));
    return rpc::value::parse(bytes);
}

template <class T, class Given>
std::string complaint(const Given& given)
{
    try {
        static_cast<void>(rpc::value::of(given).template as<T>());
    } catch (const msgpack::type_error& wrong) {
        return wrong.what();
    }
    return "it fits";
}

template <class T>
T sent(const T& given)
{
    return rpc::value::of(given).template as<T>();
}

TEST_CASE("a struct needs each member but an optional, and ignores the rest")
{
    CHECK(complaint<item>(array_of()) == "product is missing");
    CHECK(complaint<item>(array_of("tea")) == "quantity is missing");
    CHECK(complaint<item>(map_of()) == "the value must be an array, not a map");
    CHECK(complaint<order>(map_of("ID", 1, "items", array_of())) == "id is missing");
    CHECK(complaint<order>(map_of("id", 1)) == "items is missing");
    CHECK(complaint<std::optional<std::vector<item>>>(array_of(array_of())) ==
          "[0].product is missing");
    CHECK(complaint<std::shared_ptr<order>>(map_of()) == "id is missing");

    const rpc::value tea = array_of("tea", 2);
    const rpc::value longer = array_of("jam", 3, "ripe", map_of("x", array_of(1)), 7);
    const rpc::value items = array_of(tea, longer, tea);
    const rpc::value whole =
        GENERATE_COPY(map_of("id", 9, "items", items), map_of("items", items, "id", 9),
                      map_of("id", 9, array_of(1), tea, "items", items, "id", 8),
                      map_of("id", 9, "items", items, "off", msgpack::type::nil_t{}, "more", tea));
    const auto [read, after] = array_of(whole, 5).as<std::pair<order, int>>();
    CHECK(read.id == 9);
    CHECK_FALSE(read.discount);
    REQUIRE(read.items.size() == 3);
    CHECK(read.items[1].note == "ripe");
    CHECK(read.items[2].quantity == 2);
    CHECK_FALSE(read.items[2].note);
    CHECK(after == 5);
}

TEST_CASE("bases, private members, other names and C arrays are read")
{
    const rpc::value base = map_of("off", 0.5, "id", 1, "items", array_of());
    const auto quick = array_of(base, 4).as<rushed>();
    CHECK(quick.hours() == 4);
    CHECK(quick.discount == 0.5);
    CHECK(complaint<rushed>(array_of(base)) == "[1] is missing");
    CHECK(complaint<rushed>(array_of(map_of(), 4)) == "[0].id is missing");

    const auto with = [](const auto& label, const rpc::value& corners) {
        return map_of("item", array_of("tea", 2), "label", label, "corners", corners);
    };
    const auto box = sent(with("ab", array_of(1, 2)).as<labelled>());
    CHECK(std::string_view{std::data(box.label), 4} == "ab\0\0"sv);
    CHECK(box.corners[1] == 2);
    CHECK(box.quantity == 2);
    CHECK(complaint<labelled>(with("abcde", array_of())) == "label must be at most 3 bytes, not 5");
    CHECK(complaint<labelled>(with("abcd", array_of())) == "label must be at most 3 bytes, not 4");
    CHECK(complaint<labelled>(with("abc", array_of(1, 2))) == "it fits");
    CHECK(complaint<labelled>(with("abc\0"sv, array_of(1, 2))) == "it fits");
    CHECK(complaint<labelled>(with("", array_of())) ==
          "corners must be an array of 2, not an array of 0");
    CHECK(complaint<page>(array_of("a")) == "bytes must be 4096 bytes, not 1");
}

TEST_CASE("a program's own adaptor is called, on a value-initialised target")
{
    CHECK(array_of("tea", 99).as<checked_item>().quantity == 10);
    CHECK(array_of(3, 4).as<summed>().sum == 7);
    const auto own = rpc::value::of(5).as<negated>();
    CHECK(own.number == -5);
    CHECK(own.untouched == 0);
    CHECK(complaint<std::vector<negated>>(array_of(1, "x")) ==
          "[1] is a string, which its type does not accept");
    CHECK(complaint<named_colour>("red") == "it fits");
    CHECK(complaint<named_colour>("blue") ==
          "the value is a string, which its type does not accept");

    using wholes = std::tuple<std::vector<made_whole>, std::map<int, std::optional<made_whole>>,
                              std::array<made_whole, 1>, std::shared_ptr<made_whole>>;
    const auto [list, table, fixed, shared] =
        array_of(array_of(1), map_of(0, 2), array_of(3), 4).as<wholes>();
    CHECK(list.at(0).number == 2);
    CHECK(table.at(0).value_or(made_whole{0}).number == 3);
    CHECK(fixed[0].number == 4);
    CHECK(shared->number == 5);
}

TEST_CASE("a number that its type cannot hold is refused")
{
    CHECK(complaint<float>(1e300) ==
          "the value must be a number that fits a 32-bit float, not the float 1e+300");
    CHECK(complaint<std::complex<float>>(array_of(0, -1e300)) != "it fits");
    CHECK(std::isinf(rpc::value::of(std::numeric_limits<double>::infinity()).as<float>()));
    CHECK(rpc::value::of(-2).as<float>() == -2);
    CHECK(complaint<std::vector<std::int8_t>>(array_of(-128, 127, 128)) ==
          "[2] must be an integer from -128 to 127, not 128");
    CHECK(complaint<std::int8_t>(-129) != "it fits");
    CHECK(complaint<std::uint64_t>(-1) != "it fits");
    CHECK(complaint<std::int64_t>(std::uint64_t{1} << 63U) != "it fits");
    CHECK(complaint<size_code>(256) == "the value must be an integer from 0 to 255, not 256");
    CHECK(sent(size_code::large) == size_code::large);
    CHECK(complaint<std::map<std::string, bool>>(map_of("a", true, "b", 1)) ==
          "[\"b\"] must be true or false, not 1");
    CHECK(complaint<std::map<std::string, bool>>(map_of(1, true)) ==
          "[key 0] must be a string, not 1");
}

TEST_CASE("the other containers come back as they were sent")
{
    const std::tuple all{std::list{1, 2},
                         std::forward_list{1, 2},
                         std::multiset{1, 1},
                         std::unordered_set{1, 2},
                         std::multimap<int, int>{{1, 2}, {1, 3}},
                         std::unordered_map<int, int>{{1, 2}},
                         std::vector{true, false},
                         std::vector{std::byte{7}},
                         std::array<unsigned char, 2>{1, 2},
                         msgpack::type::make_tuple(1, 2.5)};
    CHECK((sent(all) == all));
    CHECK(*sent(std::make_unique<int>(3)) == 3);
    CHECK(sent(std::unique_ptr<int>{}) == nullptr);
}

#if defined(MSGPACK_USE_STD_VARIANT_ADAPTOR) && __has_include(<msgpack/adaptor/cpp17/variant.hpp>)
TEST_CASE("what a variant holds is checked too")
{
    using either = std::variant<int, item>;
    CHECK(std::get<item>(sent(either{item{"tea", 2, {}}})).quantity == 2);
    CHECK(complaint<either>(array_of(1, array_of())) == "[1].product is missing");
    CHECK(complaint<either>(array_of(2, 0)) != "it fits");
}
#endif

TEST_CASE("room is not made for large elements that are not there")
{
    // A terabyte, if the count were trusted.
    const std::vector<msgpack::type::nil_t> nils(1 << 14);
    CHECK(complaint<std::vector<std::array<page, 1 << 14>>>(nils) ==
          "[0] must be an array of 16384, not nil");
}

TEST_CASE("members behind a pointer are checked as others are")
{
    CHECK(complaint<behind_pointer>(array_of()) == "[0] is missing");
    CHECK(complaint<behind_pointer>(array_of(1, "a")) == "[1] must be 4096 bytes, not 1");
    const auto read = array_of(7, std::string(4096, 'k')).as<behind_pointer>();
    CHECK(read.own->number == 7);
    CHECK(read.own->key.back() == 'k');
}

TEST_CASE("a few nils cannot ask for any amount of memory")
{
    // Its constructor touches nothing, so that the test is quick.
    struct vast {
        vast() {} // NOLINT(*-member-init, modernize-use-equals-default)
        void msgpack_unpack(const msgpack::object& source) { bytes.front() = source.as<char>(); }
        std::array<char, 100 << 20> bytes;
    };
    using list = std::list<std::optional<vast>>;
    CHECK(complaint<list>(std::vector<msgpack::type::nil_t>(2)) == "it fits");
    CHECK(complaint<list>(std::vector<msgpack::type::nil_t>(1000)) ==
          "[2] is over the limit of 256 MiB of memory");
}

TEST_CASE("a time is the timestamp extension, and a duration is nanoseconds")
{
    using std::chrono::sys_seconds;
    using precise = sys_time<std::chrono::nanoseconds>;
    CHECK(rpc::value::of(sys_seconds{1s}).bytes() == "\xd6\xff\0\0\0\1"sv);
    CHECK(rpc::value::of(precise{1s + 1ns}).bytes() == "\xd7\xff\0\0\0\4\0\0\0\1"sv);
    CHECK(rpc::value::of(precise{-1ns}).bytes() ==
          "\xc7\x0c\xff\x3b\x9a\xc9\xff\xff\xff\xff\xff\xff\xff\xff\xff"sv);
    CHECK(rpc::value::of(2ms).as<int>() == 2'000'000);

    CHECK((sent(precise::min()) == precise::min()));
    CHECK((sent(precise::max()) == precise::max()));
    CHECK((sent(sys_seconds::min()) == sys_seconds::min()));
    CHECK((rpc::value::of(precise{-1ns}).as<sys_seconds>() == sys_seconds{-1s}));
    CHECK(sent(std::chrono::duration<int, std::ratio<1, 3>>{1}).count() == 1);
    CHECK(sent(std::chrono::duration<double>{-1.5}).count() == -1.5);
    const stamped given{precise{1'700'000'000s + 5ns},
                        {std::chrono::sys_days{std::chrono::days{-3}}},
                        20ms,
                        nullptr};
    const stamped back = sent(given);
    CHECK((back.at == given.at && back.days == given.days && back.took == given.took));

    CHECK(complaint<precise>(sys_seconds::max()) ==
          "the value is a time outside the range of its type");
    CHECK(complaint<std::chrono::duration<std::int8_t>>(1h) ==
          "the value is a duration outside the range of its type");
    CHECK(complaint<stamped>(array_of(1)) == "at must be a timestamp, not 1");
    CHECK(complaint<precise>(rpc::value::parse("\xd7\xff\xff\xff\xff\xff\0\0\0\0"sv)) ==
          "the value must be a timestamp, not an extension value");
    CHECK_THROWS_AS(rpc::value::of(std::chrono::hours::max()), act::system_error);
    CHECK_THROWS_AS(rpc::value::of(sys_time<std::chrono::hours>::max()), act::system_error);
    CHECK_THROWS_AS(rpc::value::of(std::chrono::duration<double>{std::nan("")}), act::system_error);
}

TEST_CASE_METHOD(service_fixture, "a call's error names the field that does not fit")
{
    server->bind("place", [](order given) { return given; });
    server->bind("later", [](int, order given) -> asio::awaitable<order> { co_return given; });
    server->bind("null", []() -> const char* { return nullptr; });
    const rpc::client client{loop, address};
    const rpc::value tea = array_of("tea", 2);
    const rpc::value wrong = map_of("id", 1, "items", array_of(tea, tea, tea, array_of("a", "b")));
    const std::string problem = "items[3].quantity must be an integer, not a string";

    const act::error refusal = call(client, "place", array_of(wrong)).error;
    CHECK(refusal == errc::bad_arguments);
    CHECK(refusal.message() == "argument 1 of \"place\": " + problem);
    CHECK(call(client, "later", array_of(0, wrong)).error.message() ==
          "argument 2 of \"later\": " + problem);

    const recorder<order> result;
    client.async_call<order>("echo", array_of(wrong), loop.by_index(result));
    check_serves(client);
    CHECK(result.only().error == errc::bad_result);
    CHECK(result.only().error.message() == "the result: " + problem);

    const event<rpc::value> null = call(client, "null");
    CHECK_FALSE(null.error);
    CHECK(null.value == rpc::value{});
    CHECK(array_of(static_cast<char*>(nullptr)) == array_of(msgpack::type::nil_t{}));
}

TEST_CASE("the message of any category of error goes out as valid UTF-8")
{
    struct latin1_category : std::error_category {
        [[nodiscard]] const char* name() const noexcept override { return "latin1"; }
        [[nodiscard]] std::string message(int /*code*/) const override { return "refus\xe9"; }
    };
    const latin1_category category;
    CHECK(rpc::detail::text_of({1, category}) == "refus\ufffd");
}

TEST_CASE_METHOD(service_fixture, "a struct that holds itself is held to the limit of nesting")
{
    const rpc::client client{loop, address};
    branch deep;
    for (int level = 0; level < 100; ++level) {
        deep = branch{{std::move(deep)}, {}};
    }
    const recorder<rpc::value> refused;
    client.async_call<rpc::value>("echo", std::tie(deep), loop.by_index(refused));
    CHECK(outcome(refused).error == errc::too_deep);
    check_serves(client);
    CHECK(closes.empty());
    CHECK(rpc::detail::nesting_with_structs<order>() < 10);
}

TEST_CASE_METHOD(service_fixture, "a call that starts later keeps what its params view")
{
    server->bind("join", [](std::string_view first, viewing second, const std::string& third) {
        return fmt::format("{}{}{}", first, second.text, third);
    });
    server->bind("repeat", [](std::string_view text, std::size_t times) {
        return std::string(text.size() * times, text.front());
    });
    const rpc::client client{loop, address};
    const auto prepare = [&](auto token) {
        const std::string text(40, 'x');
        const std::tuple<std::string_view, viewing, const std::string&> params{text, {text}, text};
        return client.async_call<std::string>("join", params, token);
    };
    const recorder<std::string> joined;
    prepare(deferred)([joined](act::error error, std::string text) {
        joined({.error = std::move(error), .value = std::move(text)});
    });
    asio::co_spawn(io, prepare(asio::use_awaitable), loop.by_index(joined));
    std::string text(40, 'x');
    auto of_views = client.async_call<std::string>("repeat", std::tuple{std::string_view{text}, 3},
                                                   asio::use_awaitable);
    text.assign(40, 'y');
    asio::co_spawn(io, std::move(of_views), loop.by_index(joined));
    run_until([&] { return joined.size() == 3; });
    for (const event<std::string>& each : joined.events()) {
        CHECK(each.value == std::string(120, 'x'));
    }

    // What cannot be packed fails the call, and is not thrown at the caller.
    const auto endless = std::chrono::hours::max();
    const recorder<int> refused;
    asio::co_spawn(io, client.async_call<int>("echo", std::tie(endless), asio::use_awaitable),
                   loop.by_index(refused));
    run_until([&] { return refused.size() == 1; });
    CHECK(refused.only().error == errc::too_large);
}

} // namespace
} // namespace act::test::decoding
