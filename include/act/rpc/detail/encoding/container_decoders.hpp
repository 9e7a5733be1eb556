#pragma once

// The standard containers, tuples, optionals and smart pointers.

#include <act/rpc/detail/encoding/scalar_decoders.hpp>

#include <algorithm>
#include <utility>

// NOLINTBEGIN(misc-no-recursion): the scanner has bounded the depth.
namespace act::rpc::detail {

/// Steps into an array or a map, and gives its size.
inline std::size_t enter(reader& in, item_type container)
{
    const char* const start = in.position();
    return in.step([=](const head& found) __attribute__((always_inline)) {
        if ((found.type != msgpack::type::ARRAY && found.type != msgpack::type::MAP) ||
            found.type != container) [[unlikely]] {
            throw_mismatch(start, container == msgpack::type::MAP ? "a map" : "an array");
        }
        return static_cast<std::size_t>(found.number);
    });
}

inline void enter_array_of(reader& in, std::size_t elements)
{
    const char* const start = in.position();
    const head found = in.step();
    if (found.type != msgpack::type::ARRAY || found.number != elements) [[unlikely]] {
        throw_wrong_length(start, elements);
    }
}

/// Calls `read_element(index)` for each of `count` elements.
template <class Read>
[[gnu::always_inline]] inline void for_each_element(std::size_t count, Read read_element)
{
    std::size_t index = 0;
    try {
        for (; index != count; ++index) {
            read_element(index);
        }
    } catch (mismatch& wrong) {
        wrong.add_index(index);
        throw;
    }
}

template <class T>
T decode_element(reader& in, arena& memory, std::size_t index)
{
    try {
        return decode<std::remove_const_t<T>>(in, memory);
    } catch (mismatch& wrong) {
        wrong.add_index(index);
        throw;
    }
}

/// What a node of a list, set or map takes besides its element.
inline constexpr std::size_t node_overhead = 48;

/// Decoding in place saves moving a large value.
template <class T>
concept made_in_place = read_in_place<T> && std::is_default_constructible_v<T>;

template <standard_sequence Sequence>
struct decoder<Sequence> {
    using element = typename Sequence::value_type;

    [[gnu::noinline]] static void read(reader& in, arena& memory, Sequence& target)
    {
        if constexpr (made_from<Sequence, std::deque>) {
            memory.charge<512>(in.position()); // Even an empty one has a block.
            memory.add_decoded(512);
        }
        const std::size_t count = enter(in, msgpack::type::ARRAY);
        target.clear();
        if constexpr (requires { target.capacity(); }) {
            // The input may spend only one byte on an element, so the count alone must not reserve
            // much memory.
            constexpr std::size_t most_reserved = (std::size_t{64} << 10) / sizeof(element);
            target.reserve(std::is_arithmetic_v<element> ? count : std::min(count, most_reserved));
            memory.add_decoded(count * sizeof(element));
        } else {
            memory.add_decoded(count * (sizeof(element) + node_overhead));
        }
        for_each_element(count, [&](std::size_t /*index*/) {
            memory.charge<sizeof(element)>(in.position());
            if constexpr (requires { typename Sequence::key_type; }) {
                target.insert(target.end(), decode<element>(in, memory));
            } else if constexpr (made_in_place<element>) {
                decode_into(in, memory, target.emplace_back());
            } else {
                target.push_back(decode<element>(in, memory));
            }
        });
    }
};

template <class T, class Allocator>
struct decoder<std::forward_list<T, Allocator>> {
    static void read(reader& in, arena& memory, std::forward_list<T, Allocator>& target)
    {
        target.clear();
        auto last = target.before_begin();
        for_each_element(enter(in, msgpack::type::ARRAY), [&](std::size_t /*index*/) {
            memory.charge<sizeof(T)>(in.position());
            memory.add_decoded(sizeof(T) + node_overhead);
            last = target.insert_after(last, decode<T>(in, memory));
        });
    }
};

template <class Array, std::size_t Size>
struct array_decoder {
    static void read(reader& in, arena& memory, Array& target)
    {
        enter_array_of(in, Size);
        for_each_element(Size, [&](std::size_t index) { decode_into(in, memory, target[index]); });
    }
};

// NOLINTBEGIN(*-avoid-c-arrays): a struct may have one.
template <class T, std::size_t Size>
    requires(!byte_type<T>)
struct decoder<T[Size]> : array_decoder<T[Size], Size> {};
// NOLINTEND(*-avoid-c-arrays)

template <class T, std::size_t Size>
    requires(!byte_type<T>)
struct decoder<std::array<T, Size>> : array_decoder<std::array<T, Size>, Size> {
    static std::array<T, Size> make(reader& in, arena& memory)
        requires(!std::is_default_constructible_v<T>)
    {
        enter_array_of(in, Size);
        return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            return std::array<T, Size>{decode_element<T>(in, memory, Index)...};
        }(std::make_index_sequence<Size>{});
    }
};

template <standard_map Map>
struct decoder<Map> {
    using key = std::remove_const_t<typename Map::value_type::first_type>;
    using mapped = typename Map::value_type::second_type;

    [[gnu::noinline]] static void read(reader& in, arena& memory, Map& target)
    {
        const std::size_t count = enter(in, msgpack::type::MAP);
        target.clear();
        memory.add_decoded(count * (sizeof(typename Map::value_type) + node_overhead));
        for (std::size_t index = 0; index != count; ++index) {
            const char* const packed_key = in.position();
            memory.charge<sizeof(typename Map::value_type)>(packed_key);
            bool has_key = false;
            try {
                key name = decode<key>(in, memory);
                has_key = true;
                insert(target, std::move(name), decode<mapped>(in, memory));
            } catch (mismatch& wrong) {
                has_key ? wrong.add_entry(packed_key) : wrong.add_key(index);
                throw;
            }
        }
        if constexpr (made_from<Map, msgpack::type::assoc_vector>) {
            sort_by_key(target);
        }
    }

private:
    template <class Compare, class Allocator>
    static void sort_by_key(msgpack::type::assoc_vector<key, mapped, Compare, Allocator>& target)
    {
        std::ranges::sort(target, Compare{}, &Map::value_type::first);
    }

    /// Where keys are unique, the last entry for a key wins.
    static void insert(Map& target, key&& name, mapped&& content)
    {
        if constexpr (!requires { typename Map::key_type; }) {
            target.emplace_back(std::move(name), std::move(content));
        } else if constexpr (std::is_move_assignable_v<mapped> &&
                             requires { typename Map::insert_return_type; }) {
            target.insert_or_assign(target.end(), std::move(name), std::move(content));
        } else {
            target.emplace_hint(target.end(), std::move(name), std::move(content));
        }
    }
};

template <class Tuple, class... Members>
struct tuple_decoder {
    static Tuple make(reader& in, [[maybe_unused]] arena& memory)
    {
        enter_array_of(in, sizeof...(Members));
        return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            // Braces, so that the members are read in order.
            return Tuple{decode_element<Members>(in, memory, Index)...};
        }(std::index_sequence_for<Members...>{});
    }
};

template <template <class...> class Tuple, class... Members>
    requires standard_tuple<Tuple<Members...>>
struct decoder<Tuple<Members...>> : tuple_decoder<Tuple<Members...>, Members...> {};

template <class T>
struct decoder<std::complex<T>> : tuple_decoder<std::complex<T>, T, T> {};

/// `[index, content]`, in the releases of msgpack-cxx that pack a variant.
template <class... Choices>
struct decoder<std::variant<Choices...>> {
    using variant = std::variant<Choices...>;

    static variant make(reader& in, arena& memory)
    {
        enter_array_of(in, 2);
        const auto index = decode_element<std::size_t>(in, memory, 0);
        if (index >= sizeof...(Choices)) {
            throw mismatch{"has an index that is not one of its variant's"};
        }
        return make_choice<0>(in, memory, index);
    }

private:
    template <std::size_t Index>
    static variant make_choice(reader& in, arena& memory, [[maybe_unused]] std::size_t index)
    {
        if constexpr (Index + 1 < sizeof...(Choices)) {
            if (index != Index) {
                return make_choice<Index + 1>(in, memory, index);
            }
        }
        return variant{std::in_place_index<Index>,
                       decode_element<std::variant_alternative_t<Index, variant>>(in, memory, 1)};
    }
};

template <class T>
struct decoder<std::optional<T>> {
    static void read(reader& in, arena& memory, std::optional<T>& target)
    {
        if (in.skip_nil()) {
            target.reset();
        } else if constexpr (made_in_place<T>) {
            decode_into(in, memory, target.emplace());
        } else {
            target.emplace(decode<T>(in, memory));
        }
    }
};

template <class T>
struct decoder<std::unique_ptr<T>> {
    static std::unique_ptr<T> make(reader& in, arena& memory)
    {
        if (in.skip_nil()) {
            return nullptr;
        }
        memory.charge<sizeof(T)>(in.position());
        memory.add_decoded(sizeof(T));
        // NOLINTNEXTLINE(modernize-make-unique): this needs no move, which a `T` may not have.
        return std::unique_ptr<T>{new T(decode<std::remove_const_t<T>>(in, memory))};
    }
};

template <class T>
struct decoder<std::shared_ptr<T>> {
    static std::shared_ptr<T> make(reader& in, arena& memory)
    {
        if constexpr (made_in_place<T>) { // Such a `T` need not be movable.
            if (in.skip_nil()) {
                return nullptr;
            }
            memory.charge<sizeof(T)>(in.position());
            memory.add_decoded(sizeof(T));
            auto made = std::make_shared<T>();
            decode_into(in, memory, *made);
            return made;
        } else {
            return decoder<std::unique_ptr<T>>::make(in, memory);
        }
    }
};

} // namespace act::rpc::detail
// NOLINTEND(misc-no-recursion)
