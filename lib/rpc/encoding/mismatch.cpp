#include <act/rpc/detail/encoding/mismatch.hpp>
#include <act/rpc/detail/encoding/reader.hpp>
#include <act/rpc/detail/method_table.hpp>

#include <fmt/format.h>

#include <utility>

namespace act::rpc::detail {
namespace {

std::string must_be(std::string_view wanted, const char* found)
{
    return fmt::format("must be {}, not {}", wanted, describe(found));
}

} // namespace

mismatch::mismatch(std::string problem, std::string range)
    : problem_{std::move(problem)}, range_{std::move(range)}, text_{about("the value")}
{
}

void mismatch::add_index(std::size_t index)
{
    add(fmt::format("[{}]", index));
}

void mismatch::add_field(std::string_view name)
{
    add(fmt::format(".{}", name));
}

void mismatch::add_entry(const char* key)
{
    std::string_view name;
    add(fmt::format("[{}]", reader{key}.read_bytes(name) ? quote_name(name) : describe(key)));
}

void mismatch::add_key(std::size_t index)
{
    add(fmt::format("[key {}]", index));
}

void mismatch::add(std::string_view step)
{
    path_.insert(0, step);
    text_ = fmt::format("{} {}", std::string_view{path_}.substr(path_.starts_with('.') ? 1 : 0),
                        problem_);
}

std::string mismatch::about(std::string_view subject) const
{
    return has_path() ? fmt::format("{}: {}", subject, text_)
                      : fmt::format("{} {}", subject, range_.empty() ? problem_ : range_);
}

void throw_mismatch(const char* found, std::string_view wanted)
{
    throw mismatch{must_be(wanted, found)};
}

void throw_wrong_integer(const char* found, std::int64_t least, std::uint64_t most)
{
    const std::string range = must_be(fmt::format("an integer from {} to {}", least, most), found);
    const item_type type = reader{found}.step().type;
    const bool is_integer =
        type == msgpack::type::POSITIVE_INTEGER || type == msgpack::type::NEGATIVE_INTEGER;
    throw mismatch{is_integer ? range : must_be("an integer", found), range};
}

void throw_wrong_length(const char* found, std::size_t elements)
{
    throw_mismatch(found, fmt::format("an array of {}", elements));
}

void throw_wrong_bytes(const char* found, std::size_t size, bool may_be_shorter)
{
    const std::string wanted = fmt::format("{}{} bytes", may_be_shorter ? "at most " : "", size);
    if (std::string_view bytes; reader{found}.read_bytes(bytes)) {
        throw mismatch{fmt::format("must be {}, not {}", wanted, bytes.size())};
    }
    throw_mismatch(found, wanted);
}

void throw_refused_by_adaptor(const char* found)
{
    throw mismatch{fmt::format("is {}, which its type does not accept", describe(found))};
}

void throw_missing()
{
    throw mismatch{"is missing"};
}

} // namespace act::rpc::detail
