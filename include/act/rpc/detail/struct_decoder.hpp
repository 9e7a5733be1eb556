#pragma once

// Structs with MSGPACK_DEFINE and its kin. Each member must be there, unless it is an optional.

#include <act/proactor/tags.hpp>
#include <act/rpc/detail/container_decoders.hpp>
#include <act/rpc/detail/defined_struct.hpp>
#include <act/rpc/detail/member_names.hpp>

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

/// What a visitor is given may be a member to fill. `Given` is as a forwarding reference has it.
template <class Given, class T = std::remove_cvref_t<Given>>
concept fillable =
    std::is_lvalue_reference_v<Given> &&
    (unpackable<T> || has_own_adaptor<T> ||
     requires(T& member, const msgpack::object& source) { member.msgpack_unpack(source); });

/// What one look at a struct shows of its type.
struct struct_layout {
    enum class form : std::uint8_t { by_hand, array, map };

    form packed_as = form::by_hand;
    /// One for each member. In an array, it is empty if the name is not known.
    std::vector<std::string> names;

    void add_member_to(mismatch& wrong, std::size_t index) const;
};

/// Finds the layout, and tells the macros from functions of the same names that were written by
/// hand. Those may do anything, so they must be called.
class layout_finder : public member_visitor {
public:
    template <class T>
    static struct_layout find(T& sample)
    {
        layout_finder finder{std::as_bytes(std::span{std::addressof(sample), 1}),
                             member_names(sample)};
        try {
            sample.msgpack_pack(finder);
            if (finder.is_regular()) {
                const std::vector<msgpack::object> nils(2 * finder.found_.names.size());
                sample.msgpack_unpack(no_members(finder.found_.packed_as, nils.data()));
                return std::move(finder.found_);
            }
        } catch (const std::bad_alloc&) {
            throw;
        } catch (...) { // NOLINT(bugprone-empty-catch): the macros throw nothing here.
        }
        return {};
    }

    /// An empty array or map, with which the macros' `msgpack_unpack` does nothing.
    [[gnu::always_inline]] static msgpack::object no_members(struct_layout::form form,
                                                             const msgpack::object* nils = nullptr)
    {
        msgpack::object empty;
        empty.type = form == struct_layout::form::map ? msgpack::type::MAP : msgpack::type::ARRAY;
        empty.via.array = {0, const_cast<msgpack::object*>(nils)}; // NOLINT(*-const-cast)
        return empty;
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

    void begin(struct_layout::form form, std::size_t count, bool is_from_macro);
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

/// Finds each member's value in a packed array or map.
class member_locator {
public:
    member_locator(reader& in, const struct_layout& layout)
        : in_{in}, layout_{layout},
          left_{enter(in, is_map() ? msgpack::type::MAP : msgpack::type::ARRAY)}
    {
    }

    [[nodiscard]] bool is_map() const noexcept
    {
        return layout_.packed_as == struct_layout::form::map;
    }

    /// Moves the reader to the value of member `index`, if it has one. Each is asked for in turn.
    [[nodiscard, gnu::always_inline]] bool seek(std::size_t index)
    {
        if (is_map()) {
            return seek_key(index);
        }
        if (left_ == 0) [[unlikely]] {
            return false;
        }
        --left_;
        return true;
    }

    /// Moves the reader past the whole struct.
    void finish()
    {
        if (left_ != 0 || !values_.empty()) [[unlikely]] {
            skip_rest();
        }
    }

private:
    bool seek_key(std::size_t index);
    void index_rest();
    void skip_rest();

    reader& in_;
    const struct_layout& layout_;
    /// Elements or entries that the reader has not reached.
    std::size_t left_;
    /// Once a key is out of order: where each member's value is, and last where the map ends.
    std::vector<const char*> values_;
};

class member_reader : public member_visitor {
public:
    member_reader(reader& in, arena& memory, const struct_layout& layout)
        : in_{in}, memory_{memory}, members_{in, layout}, expects_key_{members_.is_map()}
    {
    }

    member_reader& pack_array(std::size_t /*count*/) noexcept { return *this; }
    member_reader& pack_map(std::size_t /*count*/) noexcept { return *this; }

    template <class Given>
    [[gnu::always_inline]] member_reader& pack([[maybe_unused]] Given&& given)
    {
        using type = std::remove_cvref_t<Given>;
        if constexpr (std::is_convertible_v<Given, std::string_view>) {
            if (expects_key_) {
                expects_key_ = false;
                return *this;
            }
        }
        if constexpr (fillable<Given>) {
            if (members_.seek(index_)) [[likely]] {
                // NOLINTNEXTLINE(*-const-cast): only `msgpack_pack` is const, and not the struct.
                decode_into(in_, memory_, const_cast<type&>(given));
            } else if (!act::detail::instance_of<type, std::optional>) {
                throw_missing();
            }
        }
        ++index_;
        expects_key_ = members_.is_map();
        return *this;
    }

    [[nodiscard]] std::size_t index() const noexcept { return index_; }
    void finish() { members_.finish(); }

private:
    reader& in_;
    arena& memory_;
    member_locator members_;
    bool expects_key_;
    std::size_t index_ = 0;
};

template <defined_struct T>
    requires(adapted_by_stock<unpacking, T, no_adaptor> && !msgpack::has_as<T>::value)
struct decoder<T> {
    static void read(reader& in, arena& memory, T& target)
    {
        static const struct_layout& layout = *new struct_layout{layout_finder::find(target)};
        if (layout.packed_as == struct_layout::form::by_hand) [[unlikely]] {
            adaptor_decoder<T>::read(in, memory, target);
            return;
        }
        member_reader members{in, memory, layout};
        try {
            target.msgpack_pack(members);
        } catch (mismatch& wrong) {
            layout.add_member_to(wrong, members.index());
            throw;
        }
        members.finish();
        // This does nothing, unless the macro was copied out by hand to add a step after it.
        target.msgpack_unpack(layout_finder::no_members(layout.packed_as));
    }
};

} // namespace act::rpc::detail
// NOLINTEND(misc-no-recursion)
