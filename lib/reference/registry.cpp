#include <act/reference/registry.hpp>

#include "reference/base64url.hpp"
#include "reference/directory.hpp"
#include "reference/key_ring.hpp"
#include "reference/used_references.hpp"

#include <act/core/detail/process_epoch.hpp>
#include <act/core/parent_scope.hpp>

#include <algorithm>
#include <span>
#include <stdexcept>

namespace act {
namespace {

using wall_clock = std::chrono::system_clock;

[[noreturn]] void refuse_size(std::string_view what, std::size_t size, std::size_t most)
{
    throw std::invalid_argument{
        fmt::format("a reference's {} has {} bytes, over the limit of {}", what, size, most)};
}

void check_size(std::string_view what, std::string_view field, std::size_t most)
{
    if (field.size() > most) {
        refuse_size(what, field.size(), most);
    }
}

/// Rounds down, so that the text never outlives its operation.
wall_clock::time_point expiry_after(wall_clock::time_point now, timeout length)
{
    const auto left = std::chrono::floor<wall_clock::duration>(length.duration());
    return std::chrono::floor<std::chrono::milliseconds>(
        now + std::min(left, wall_clock::time_point::max() - now));
}

/// Throws unless the object takes values of `type`.
std::shared_ptr<void> convert_for(const detail::named_object& object, const void* type, void* value)
{
    const auto found = std::ranges::find_if(object.conversions, [type](const auto& each) {
        return detail::same_type(each.from, type);
    });
    if (found == object.conversions.end()) {
        throw std::invalid_argument{"it takes a result of another type"};
    }
    return found->convert(value);
}

} // namespace

struct registry::state {
    state(const initiator& loop, const registry_options& chosen)
        : default_expiry{chosen.default_expiry},
          used{chosen.max_remembered},
          objects{std::make_shared<detail::directory>(loop)}
    {
    }

    void choose_identity(const issuer& loop)
    {
        origin = loop.random_bits();
        mask = loop.random_bits();
        if (!has_supplied_key) {
            std::string key(detail::key_ring::min_key_size, '\0');
            loop.fill_random(std::as_writable_bytes(std::span{key}));
            keys.add(key, 0);
        }
        epoch = {};
    }

    detail::process_epoch epoch;
    bool has_supplied_key = false;

    /// Tells this registry's references from those of an earlier one with the same key.
    std::uint64_t origin = 0;
    /// A reference's serial is its token XOR this mask, so that the text reveals no usable token.
    std::uint64_t mask = 0;
    timeout default_expiry;
    std::string address;
    detail::key_ring keys;
    detail::used_references used;
    std::shared_ptr<detail::directory> objects;
};

registry::registry(const initiator& loop, const registry_options& chosen)
    : loop_{loop}, state_{std::make_unique<state>(loop, chosen)}
{
    set_address(chosen.address);
    for (auto key = chosen.keys.rbegin(); key != chosen.keys.rend(); ++key) {
        rotate(*key, chosen.keys.size());
    }
    state_->choose_identity(loop);
}

registry::~registry() = default;

// After a fork, both processes issue the same tokens. The child takes a new origin, so that neither
// can complete an operation with a reference of the other's.
registry::state& registry::own_state() const
{
    if (state_->epoch.is_inherited()) [[unlikely]] {
        state_->choose_identity(loop_);
        state_->objects->cancel_sealed(); // Their references are the parent's.
    }
    return *state_;
}

void registry::set_address(std::string address)
{
    check_size("address", address, reference::max_address);
    state_->address = std::move(address);
}

const std::string& registry::address() const noexcept
{
    return state_->address;
}

void registry::rotate(std::string_view key, std::size_t keep)
{
    own_state().keys.add(key, keep);
    state_->has_supplied_key = true;
}

std::string registry::make_key()
{
    std::string bytes(detail::key_ring::min_key_size, '\0');
    detail::fill_from_system(std::as_writable_bytes(std::span{bytes}));
    std::string key;
    detail::append_base64url(key, bytes);
    return key;
}

registration registry::add(std::shared_ptr<detail::named_object> object)
{
    check_size("name", object->name, reference::max_name);
    if (!state_->objects->add(object)) {
        throw std::invalid_argument{
            fmt::format("an object is already registered as \"{}\"", object->name)};
    }
    return {state_->objects, std::move(object)};
}

detail::reference_handler registry::handler_for(std::string_view name, std::string&& cookie) const
{
    check_size("cookie", cookie, reference::max_cookie);
    std::weak_ptr<detail::named_object> object = state_->objects->watch(name);
    if (object.expired()) {
        throw std::invalid_argument{fmt::format("no object is registered as \"{}\"", name)};
    }
    return {std::move(object), std::move(cookie)};
}

tag<detail::reference_handler> registry::by_reference(std::string_view name, std::string cookie,
                                                      const options& chosen) const
{
    return {loop_, handler_for(name, std::move(cookie)), chosen};
}

reference registry::issue(std::string_view name, std::string cookie, const options& chosen)
{
    detail::reference_handler handler = handler_for(name, std::move(cookie));
    const auto object = handler.object.lock();
    auto [work, stored] = object->start(loop_, std::move(handler), chosen);
    return seal(std::move(work), stored, object->type);
}

reference registry::seal(any_ticket work, detail::reference_handler* handler, const void* type)
{
    if (work.stopped()) {
        return {};
    }
    const auto object = handler != nullptr ? handler->object.lock() : nullptr;
    if (handler != nullptr && !object) {
        return {};
    }
    if (!object || state_->objects->find(object->name) != object ||
        !detail::same_type(object->type, type)) {
        throw std::invalid_argument{"only an operation that was started with this registry's "
                                    "by_reference, and has its object's type, can be sealed"};
    }
    work.default_timeout(state_->default_expiry);

    reference sealed;
    sealed.origin_ = own_state().origin;
    sealed.serial_ = work.token().bits() ^ state_->mask;
    sealed.expiry_ = expiry_after(loop_.wall_time(), work.time_left());
    sealed.address_ = state_->address;
    sealed.name_ = object->name;
    sealed.cookie_ = handler->cookie;
    sealed.text_ = sealed.unsealed_text();
    state_->keys.seal(sealed.text_);

    object->sealed.push_back(*handler);
    handler->sealed = std::move(work).release();
    return sealed;
}

std::optional<reference> registry::open(std::string_view text) const
{
    std::optional<reference> parsed = reference::parse(text);
    return parsed && own_state().keys.verifies(parsed->text()) ? std::move(parsed) : std::nullopt;
}

token registry::token_of(std::string_view text) const
{
    const std::optional<reference> genuine = open(text);
    return genuine && genuine->origin_ == state_->origin
               ? token::from_bits(genuine->serial_ ^ state_->mask)
               : token{};
}

act::error registry::complete(std::string_view text, const char* value)
{
    return complete(text, std::string{value});
}

act::error registry::complete(std::string_view text)
{
    return answer(text, {.type = &detail::type_identity<void>});
}

act::error registry::fail(std::string_view text, act::error error)
{
    // A zero error would look like success, with a result that nobody gave.
    return answer(text, {.error = error ? error : errc::failed});
}

act::error registry::answer(std::string_view text, outcome given)
{
    std::optional<reference> genuine = open(text);
    if (!genuine) {
        return errc::bad_reference;
    }
    const wall_clock::time_point now = loop_.wall_time();
    if (genuine->expiry() <= now) {
        return errc::expired;
    }
    // Checked first, since `replayed` would tell the sender not to try this reference again.
    if (loop_.is_shut_down()) {
        return errc::shut_down;
    }
    const auto object = state_->objects->find(genuine->name());
    if (!object) {
        return errc::unknown_object;
    }

    std::shared_ptr<void> converted;
    if (!given.error && !detail::same_type(given.type, object->type)) {
        try {
            converted = convert_for(*object, given.type, given.value);
        } catch (const std::exception& refusal) {
            return explain(errc::bad_result, fmt::format("\"{}\" refused the value: {}",
                                                         object->name, refusal.what()));
        }
        given.value = converted.get();
    }

    token target = token::from_bits(genuine->serial_ ^ state_->mask);
    if (genuine->origin_ != state_->origin) {
        // An earlier process issued it, so a new operation is started to deliver the answer.
        const detail::used_references::identity identity{genuine->expiry(), genuine->origin_,
                                                         genuine->serial_};
        if (const act::error refusal = state_->used.check(identity, now)) {
            return refusal;
        }
        const parent_scope no_parent{loop_, {}};
        auto [work, handler] = object->start(loop_, {object, std::move(genuine->cookie_)}, {});
        if (work.stopped()) {
            // The sender gets the refusal. The object did not start this, so it gets no event.
            handler->object.reset();
            return work.stop_reason();
        }
        state_->used.add(identity);
        handler->maybe_replayed = true;
        target = std::move(work).release();
    }
    const bool accepted = given.error ? loop_.fail(target, given.error)
                                      : object->complete(loop_, target, given.value);
    return accepted ? act::error{} : errc::replayed;
}

} // namespace act
