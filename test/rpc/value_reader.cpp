#include "support/catch.hpp"

#include <act/rpc/value_reader.hpp>

#include <fstream>
#include <sstream>

namespace act::test {
namespace {

TEST_CASE("value_reader: gives each value whole, with its offset")
{
    std::vector<std::string> texts;
    std::string bytes;
    for (const std::size_t size : {0U, 3U, 65'527U, 200'000U, 1U, 40'000U, 40'000U}) {
        bytes += rpc::value::of(texts.emplace_back(size, 'x')).bytes();
    }
    std::istringstream input{bytes};
    rpc::value_reader values{input};
    std::size_t offset = 0;
    for (const std::string& text : texts) {
        const rpc::value_view next = values.next().value();
        CHECK((next.as<std::string>() == text));
        CHECK(values.offset() == offset);
        offset += next.bytes().size();
    }
    CHECK_FALSE(values.next());
    CHECK_FALSE(values.next());
}

TEST_CASE("value_reader: names the offset of a value that it refuses")
{
    const auto [damage, cause] = GENERATE(table<std::string, std::string>({
        {"\x92\x01", "ends in the middle"},
        {"\x91\xc1", "not MessagePack"},
        {"\xdd\xff\xff\xff\xff", "limit of items"},
        {"\xdb\xff\xff\xff\xff", "limit of bytes"},
        {std::string(200, '\x91'), "limit of nesting"},
    }));
    std::istringstream input{std::string(70'000, '\x01') + damage};
    rpc::value_reader values{input};
    const auto read_all = [&] {
        while (values.next()) {
        }
    };
    CHECK_THROWS_WITH(read_all(), contains("offset 70000:") && contains(cause));
}

TEST_CASE("value_reader: an unreadable stream does not pass for an empty one")
{
    std::ifstream input{GENERATE(as<std::string>{}, ACT_TEST_DIR, ACT_TEST_DIR "/no such file")};
    CHECK_THROWS_WITH(rpc::value_reader{input}.next(), contains("cannot be read"));
}

} // namespace
} // namespace act::test
