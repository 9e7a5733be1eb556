#pragma once

// Structs with MSGPACK_DEFINE and its kin. Each member must be present, unless it is an optional.

#include <act/proactor/tags.hpp>
#include <act/rpc/detail/encoding/container_decoders.hpp>
#include <act/rpc/detail/encoding/defined_struct.hpp>
#include <act/rpc/detail/encoding/member_names.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// NOLINTBEGIN(misc-no-recursion): the scanner has bounded the depth.
namespace act::rpc::detail {

/// Whether a visitor's argument can be a member to decode into. `Given` is as a forwarding
/// reference has it.
template <class Given, class T = std::remove_cvref_t<Given>>
concept fillable =
    std::is_lvalue_reference_v<Given> &&
    (unpackable<T> || has_own_adaptor<T> ||
     requires(T& member, const msgpack::object& source) { member.msgpack_unpack(source); });

/// How a struct type is packed, as found by visiting one object.
struct struct_layout {
    enum class form : std::uint8_t { by_hand, array, map };

    form packed_as = form::by_hand;
    /// A member lies outside the object: behind a pointer, or else in a local copy or a constant.
    bool reaches_outside = false;
    /// One for each member. In an array, it is empty if the name is not known.
    std::vector<std::string> names;

    void add_member_to(mismatch& wrong, std::size_t index) const;
};

/// Finds the layout, and tells the macros from functions of the same names that were written by
/// hand. Those may do anything, so they must be called.
class layout_finder : public member_visitor {
public:
    template <class T>
    [[gnu::noinline]] static struct_layout find(T& sample)
    {
        layout_finder finder{std::as_bytes(std::span{std::addressof(sample), 1}),
                             member_names(sample)};
        try {
            sample.msgpack_pack(finder);
            if (finder.is_regular()) {
                // A hand-written function that ignores the size reads these nils, and throws.
                std::vector<msgpack::object> nils(2 * finder.found_.names.size());
                unpack_nothing(sample, finder.found_.packed_as, nils.data());
                return std::move(finder.found_);
            }
        } catch (const std::bad_alloc&) {
            throw;
        } catch (...) { // NOLINT(bugprone-empty-catch): the macros throw nothing here.
        }
        return {};
    }

    /// With no elements, a macro's `msgpack_unpack` does nothing. A hand-written copy of it
    /// may have a step after the members are read, and this runs that step.
    template <class T>
    [[gnu::noinline, gnu::flatten]] static void unpack_nothing(T& target, struct_layout::form form,
                                                               msgpack::object* nils = nullptr)
    {
        msgpack::object empty;
        empty.type = form == struct_layout::form::map ? msgpack::type::MAP : msgpack::type::ARRAY;
        empty.via.array = {0, nils};
        target.msgpack_unpack(empty);
    }

    layout_finder& pack_array(std::size_t count, const char* caller = __builtin_FILE());
    layout_finder& pack_map(std::size_t count, const char* caller = __builtin_FILE());

    template <class Given>
    layout_finder& pack(Given&& given)
    {
        if (!expects_key_) {
            add_member(fillable<Given> ? std::addressof(given) : nullptr, sizeof given);
        } else if constexpr (std::is_convertible_v<Given, std::string_view>) {
            add_key(given);
        } else {
            is_by_hand_ = true;
        }
        return *this;
    }

private:
    layout_finder(std::span<const std::byte> object, std::vector<named_member> known)
        : object_{object}, known_{std::move(known)}
    {
    }

    void begin(struct_layout::form form, std::size_t count, const char* caller);
    void add_key(std::string_view name);
    void add_member(const void* address, std::size_t size);
    [[nodiscard]] bool is_regular() const noexcept;

    std::span<const std::byte> object_;
    std::vector<named_member> known_;
    struct_layout found_;
    std::size_t count_ = 0;
    bool expects_key_ = false;
    bool is_by_hand_ = false;
};

/// Finds each member's value in a packed map.
class key_locator {
public:
    key_locator(reader& in, const struct_layout& layout)
        : in_{in}, names_{layout.names}, left_{enter(in, msgpack::type::MAP)}
    {
    }

    /// Moves the reader to the value of member `index`, if it has one. Each is asked for in turn.
    [[nodiscard]] bool seek(std::size_t index);
    /// Moves the reader past the whole map.
    void finish();

private:
    void index_rest();

    reader& in_;
    std::span<const std::string> names_;
    /// Entries that the reader has not reached.
    std::size_t left_;
    /// Once a key is out of order: where each member's value is, and last where the map ends.
    std::vector<const char*> values_;
};

/// Unless `Fills`, it only checks that each member's value fits.
template <bool Fills>
class member_reader : public member_visitor {
public:
    /// `keys` is null for an array, which has `elements`.
    member_reader(reader& in, arena& memory, key_locator* keys, std::size_t elements)
        : in_{in}, memory_{memory}, keys_{keys}, elements_{elements}
    {
    }

    // The macros call one of these first, so the compiler drops the code for the other form.

    member_reader& pack_array(std::size_t /*count*/) noexcept
    {
        keys_ = nullptr;
        return *this;
    }

    member_reader& pack_map(std::size_t /*count*/) noexcept
    {
        expects_key_ = true;
        return *this;
    }

    template <class Given>
    member_reader& pack([[maybe_unused]] Given&& given)
    {
        using type = std::remove_cvref_t<Given>;
        if constexpr (std::is_convertible_v<Given, std::string_view>) {
            if (std::exchange(expects_key_, false)) {
                return *this;
            }
        }
        if constexpr (fillable<Given>) {
            if (keys_ != nullptr ? keys_->seek(index_) : index_ < elements_) [[likely]] {
                if constexpr (Fills) {
                    // NOLINTNEXTLINE(*-const-cast): only `msgpack_pack` is const, and not the
                    // struct.
                    decode_into(in_, memory_, const_cast<type&>(given));
                } else {
                    check<type>();
                }
            } else if (!act::detail::instance_of<type, std::optional>) {
                throw_missing();
            }
        }
        ++index_;
        expects_key_ = keys_ != nullptr;
        return *this;
    }

    [[nodiscard]] std::size_t index() const noexcept { return index_; }

private:
    template <class T>
    void check()
    {
        if constexpr (!read_in_place<T>) {
            static_cast<void>(decode<T>(in_, memory_));
        } else if constexpr (std::is_default_constructible_v<T>) {
            struct holder {
                T content;
            };
            holder scratch = holder();
            decode_into(in_, memory_, scratch.content);
        } else {
            in_.skip();
        }
    }

    reader& in_;
    arena& memory_;
    key_locator* keys_;
    std::size_t elements_;
    bool expects_key_ = false;
    std::size_t index_ = 0;
};

void skip_values(reader& in, std::size_t count) noexcept;

template <defined_struct T>
    requires(!has_own_adaptor<T>)
struct decoder<T> {
    /// One function for each struct, with its numbers and strings inlined.
    [[gnu::flatten, gnu::noinline]] static void read(reader& in, arena& memory, T& target)
    {
        // Never destroyed, as a loop on another thread may still read while the program exits.
        static const struct_layout& layout = *new struct_layout{layout_finder::find(target)};
        if (layout.packed_as == struct_layout::form::by_hand || layout.reaches_outside)
            [[unlikely]] {
            adapt(in, memory, target, layout);
            return;
        }
        visit</*Fills=*/true>(in, memory, target, layout);
        layout_finder::unpack_nothing(target, layout.packed_as);
    }

private:
    /// Only `msgpack_unpack` knows where such members belong, but it trusts what it is given.
    [[gnu::noinline, gnu::cold]] static void adapt(reader& in, arena& memory, T& target,
                                                   const struct_layout& layout)
    {
        if (layout.reaches_outside) {
            reader ahead = in;
            visit</*Fills=*/false>(ahead, memory, target, layout);
        }
        adaptor_decoder<T>::read(in, memory, target);
    }

    template <bool Fills>
    static void visit(reader& in, arena& memory, T& target, const struct_layout& layout)
    {
        std::optional<key_locator> keys;
        std::size_t elements = 0;
        if (layout.packed_as == struct_layout::form::map) {
            keys.emplace(in, layout);
        } else {
            elements = enter(in, msgpack::type::ARRAY);
        }
        member_reader<Fills> members{in, memory, keys ? &*keys : nullptr, elements};
        try {
            target.msgpack_pack(members);
        } catch (mismatch& wrong) {
            layout.add_member_to(wrong, members.index());
            throw;
        }
        if (keys) {
            keys->finish();
        } else if (elements > members.index()) [[unlikely]] {
            skip_values(in, elements - members.index());
        }
    }
};

} // namespace act::rpc::detail
// NOLINTEND(misc-no-recursion)
