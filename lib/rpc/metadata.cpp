#include "rpc/refusals.hpp"

#include <act/rpc/metadata.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace act::rpc {
namespace {

constexpr std::size_t entry_overhead = 32;

char lower_case(char letter) noexcept
{
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

std::string lower_case(std::string_view text)
{
    std::string lowered{text};
    std::ranges::transform(lowered, lowered.begin(), [](char each) { return lower_case(each); });
    return lowered;
}

bool is_key(std::string_view kept, std::string_view in_any_case) noexcept
{
    return std::ranges::equal(kept, in_any_case, {}, {},
                              [](char each) { return lower_case(each); });
}

/// What is wrong with a key in lower case, or null.
const char* fault_in_key(std::string_view key) noexcept
{
    if (key.empty() || key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") !=
                           std::string_view::npos) {
        return R"(may have only letters, digits, "-", "_" and ".")";
    }
    return key.starts_with("act-") || key.starts_with("grpc-") || key.starts_with("nats-")
               ? "starts as only a protocol's own do"
               : nullptr;
}

/// Nothing if it has a control character, with which it could end a header and forge the next.
std::optional<std::string_view> kept_value(std::string_view key, std::string_view value) noexcept
{
    if (metadata::is_binary(key)) {
        return value;
    }
    constexpr std::string_view blanks = " \t\r\n";
    value.remove_prefix(std::min(value.find_first_not_of(blanks), value.size()));
    value = value.substr(0, value.find_last_not_of(blanks) + 1);
    const auto is_control = [](unsigned char each) { return each < ' ' || each == 0x7f; };
    return std::ranges::none_of(value, is_control) ? std::optional{value} : std::nullopt;
}

metadata::entry checked_entry(std::string_view key, std::string_view value)
{
    std::string kept_key = metadata::checked_key(key);
    const std::optional<std::string_view> kept = kept_value(kept_key, value);
    if (!kept) { // The value may be a secret, so it is not shown.
        throw std::invalid_argument{fmt::format(
            R"(the metadata {:?} has a control character, so its key must end in "-bin")", key)};
    }
    return {std::move(kept_key), std::string{*kept}};
}

std::size_t bytes_of(std::span<const metadata::entry> entries) noexcept
{
    std::size_t sum = 0;
    for (const metadata::entry& each : entries) {
        sum += each.key.size() + each.value.size() + entry_overhead;
    }
    return sum;
}

} // namespace

metadata::metadata(std::initializer_list<std::pair<std::string_view, std::string_view>> entries)
{
    std::vector<entry> checked;
    checked.reserve(entries.size());
    for (const auto& [key, value] : entries) {
        checked.push_back(checked_entry(key, value));
    }
    assign(std::move(checked));
}

std::string metadata::checked_key(std::string_view key)
{
    std::string lowered = lower_case(key);
    if (const char* const fault = fault_in_key(lowered)) {
        throw std::invalid_argument{fmt::format("the metadata key {:?} {}", key, fault)};
    }
    return lowered;
}

bool metadata::is_binary(std::string_view key) noexcept
{
    constexpr std::string_view suffix = "-bin";
    return is_key(suffix, key.substr(key.size() - std::min(key.size(), suffix.size())));
}

metadata metadata::from_context(const std::shared_ptr<const void>& context) noexcept
{
    metadata found;
    found.entries_ = std::static_pointer_cast<const std::vector<entry>>(context);
    return found;
}

std::size_t metadata::bytes() const noexcept
{
    return bytes_of(all());
}

std::optional<std::string> metadata::get(std::string_view key) const
{
    for (const entry& each : all()) {
        if (is_key(each.key, key)) {
            return each.value;
        }
    }
    return std::nullopt;
}

void metadata::set(std::string_view key, std::string_view value)
{
    set(metadata{{key, value}});
}

void metadata::set(const metadata& others)
{
    if (empty() || others.empty()) {
        entries_ = empty() ? others.entries_ : entries_;
        return;
    }
    std::vector<entry> merged;
    merged.reserve(size() + others.size());
    std::ranges::copy_if(all(), std::back_inserter(merged), [&](const entry& own) {
        return std::ranges::find(others, own.key, &entry::key) == others.end();
    });
    merged.insert(merged.end(), others.begin(), others.end());
    assign(std::move(merged));
}

void metadata::add(std::string_view key, std::string_view value)
{
    std::vector<entry> longer{begin(), end()};
    longer.push_back(checked_entry(key, value));
    assign(std::move(longer));
}

void metadata::erase(std::string_view key)
{
    std::vector<entry> rest{begin(), end()};
    std::erase_if(rest,
                  [unwanted = lower_case(key)](const entry& each) { return each.key == unwanted; });
    assign(std::move(rest));
}

void metadata::assign(std::vector<entry> entries)
{
    if (bytes_of(entries) > max_metadata) {
        throw system_error{detail::metadata_over_limit()};
    }
    entries_ = entries.empty() ? nullptr : std::make_shared<std::vector<entry>>(std::move(entries));
}

bool operator==(const metadata& left, const metadata& right) noexcept
{
    return std::ranges::equal(left.all(), right.all());
}

void metadata::builder::add(std::string_view key, std::string_view value)
{
    if (bytes_ > max_metadata) {
        return;
    }
    std::string lowered = lower_case(key.substr(0, max_metadata));
    const std::optional<std::string_view> kept = kept_value(lowered, value);
    if (fault_in_key(lowered) == nullptr && kept) {
        bytes_ += lowered.size() + kept->size() + entry_overhead;
        entries_.push_back({std::move(lowered), std::string{kept->substr(0, max_metadata)}});
    }
}

std::optional<metadata> metadata::builder::finish() &&
{
    if (bytes_ > max_metadata) {
        return std::nullopt;
    }
    metadata built;
    built.assign(std::move(entries_));
    return built;
}

} // namespace act::rpc
