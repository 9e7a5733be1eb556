#include <act/rpc/detail/encoding/struct_decoder.hpp>

#include <algorithm>
#include <functional>

namespace act::rpc::detail {
namespace {

std::string_view last_identifier(std::string_view signature)
{
    const std::string_view path = signature.substr(0, signature.find_last_not_of("])") + 1);
    return path.substr(path.find_last_of(".:") + 1);
}

} // namespace

void struct_layout::add_member_to(mismatch& wrong, std::size_t index) const
{
    if (index < names.size() && !names[index].empty()) {
        wrong.add_field(names[index]);
    } else {
        wrong.add_index(index);
    }
}

layout_finder& layout_finder::pack_array(std::size_t count, const char* caller)
{
    begin(struct_layout::form::array, count, caller);
    return *this;
}

layout_finder& layout_finder::pack_map(std::size_t count, const char* caller)
{
    begin(struct_layout::form::map, count, caller);
    return *this;
}

void layout_finder::begin(struct_layout::form form, std::size_t count, const char* caller)
{
    if (!is_called_by_macro(caller) || found_.packed_as != struct_layout::form::by_hand) {
        throw std::exception{}; // Code written by hand may not expect an empty object.
    }
    found_.packed_as = form;
    count_ = count;
    expects_key_ = form == struct_layout::form::map;
}

void layout_finder::add_key(std::string_view name)
{
    found_.names.emplace_back(name);
    expects_key_ = false;
}

void layout_finder::add_member(const void* address, std::size_t size)
{
    const std::less<const void*> is_before;
    is_by_hand_ = is_by_hand_ || address == nullptr;
    found_.reaches_outside = found_.reaches_outside || is_before(address, object_.data()) ||
                             !is_before(address, object_.data() + object_.size());
    expects_key_ = found_.packed_as == struct_layout::form::map;
    if (!expects_key_) {
        const auto known = std::ranges::find_if(known_, [&](const named_member& each) {
            return each.address == address && each.size == size;
        });
        found_.names.emplace_back(known != known_.end() ? last_identifier(known->signature) : "");
    }
}

bool layout_finder::is_regular() const noexcept
{
    return !is_by_hand_ && found_.packed_as != struct_layout::form::by_hand &&
           found_.names.size() == count_;
}

bool key_locator::seek(std::size_t index)
{
    if (index >= names_.size()) [[unlikely]] {
        return false;
    }
    if (left_ != 0) {
        reader ahead = in_;
        if (std::string_view key; ahead.read_bytes(key) && key == names_[index]) [[likely]] {
            in_ = ahead;
            --left_;
            return true;
        }
        index_rest();
    }
    if (values_.empty() || values_[index] == nullptr) {
        return false;
    }
    in_ = reader{values_[index]};
    return true;
}

// One pass, so that the time does not grow with members times entries.
void key_locator::index_rest()
{
    values_.resize(names_.size() + 1);
    for (; left_ != 0; --left_) {
        std::string_view key;
        const bool is_name = reader{in_.skip()}.read_bytes(key);
        const char* const content = in_.skip().data();
        const auto known = is_name ? std::ranges::find(names_, key) : names_.end();
        // Of several entries with one key, the first counts, as it does in msgpack-cxx.
        const char*& place = values_[static_cast<std::size_t>(known - names_.begin())];
        place = place != nullptr ? place : content;
    }
    values_.back() = in_.position();
}

void key_locator::finish()
{
    if (!values_.empty()) {
        in_ = reader{values_.back()};
    }
    skip_values(in_, 2 * left_);
}

void skip_values(reader& in, std::size_t count) noexcept
{
    for (; count != 0; --count) {
        in.skip();
    }
}

} // namespace act::rpc::detail
