// Where a call's types meet a protocol. The types choose how a value is serialised, and a protocol
// only frames the bytes, so each side is erased for the other here.
#pragma once

#include <act/channel/byte_buffer.hpp>
#include <act/core/ticket.hpp>
#include <act/rpc/detail/encoding/nesting.hpp>
#include <act/rpc/metadata.hpp>
#include <act/rpc/value.hpp>

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace act::rpc::detail {

[[noreturn]] void throw_not_an_array();
[[noreturn]] void throw_bad_result(const char* result, const mismatch& wrong);

/// A value to be sent, which is serialised straight into the protocol's output. It is a view.
class payload {
public:
    template <class T>
    [[nodiscard]] static payload of(const T& content) noexcept
    {
        return {static_cast<const void*>(&content), type_of<T, false>};
    }

    /// A call's arguments, which must pack as an array.
    template <class Params>
    [[nodiscard]] static payload arguments(const Params& params) noexcept
    {
        return {&params, type_of<Params, true>};
    }

    /// Appends the bytes, or throws why it cannot.
    void write(byte_buffer& out) const { type_->write(out, content_); }

    /// False if the type shows that no more than `levels` containers lie inside one another.
    [[nodiscard]] bool may_nest_beyond(std::size_t levels) const
    {
        return type_->nesting > levels && type_->nesting_with_structs() > levels;
    }

private:
    struct type {
        void (*write)(byte_buffer&, const void*);
        std::size_t nesting;
        std::size_t (*nesting_with_structs)();
    };

    template <class T, bool MustBeArray>
    static void write_as(byte_buffer& out, const void* content)
    {
        const std::size_t start = out.size();
        pack_into(out, *static_cast<const T*>(content));
        if (MustBeArray && reader{out.data() + start}.step().type != msgpack::type::ARRAY)
            [[unlikely]] {
            throw_not_an_array();
        }
    }

    template <class T, bool MustBeArray>
    static constexpr type type_of{&write_as<T, MustBeArray>, nesting<T>, &nesting_with_structs<T>};

    payload(const void* content, const type& of) noexcept : content_{content}, type_{&of} {}

    const void* content_;
    const type* type_;
};

/// How much of a stream may wait for its handler, and whom to tell when the handler has caught up.
struct item_window {
    std::size_t items;
    act::detail::unique_function<void()> on_room;
};

/// Gives a serialised result to the ticket of its call. The value must have passed the scanner. If
/// it does not fit the result's type, the ticket fails.
struct result_reader {
    void (*complete)(const char* value, arena& memory, any_ticket& caller);
    /// `opening` is null after a stream's first item. `caller` is left empty if the call has ended.
    emitted (*emit)(const char* value, arena& memory, any_ticket& caller, item_window* opening);
    /// If set, it gets the metadata of the reply. It and this reader last until the ticket has
    /// ended.
    metadata* reply_metadata = nullptr;
};

template <class T>
class typed_result_reader {
    static act::detail::stored_value<T> read([[maybe_unused]] const char* value,
                                             [[maybe_unused]] arena& memory)
    {
        if constexpr (std::is_void_v<T>) {
            return {};
        } else {
            reader in{value};
            try {
                return read_as<T>(in, memory);
            } catch (const mismatch& wrong) {
                throw_bad_result(value, wrong);
            }
        }
    }

    static void complete(const char* value, arena& memory, any_ticket& erased)
    {
        auto caller = ticket<T>::restore(std::move(erased));
        try {
            std::move(caller).complete(read(value, memory));
        } catch (...) {
            // NOLINTNEXTLINE(bugprone-use-after-move): what threw came before the move.
            std::move(caller).fail(to_error(std::current_exception()));
        }
    }

    static emitted emit(const char* value, arena& memory, any_ticket& erased, item_window* opening)
    {
        auto caller = ticket<T>::restore(std::move(erased));
        try {
            if (opening != nullptr) {
                caller.set_capacity(opening->items);
                caller.on_room(std::move(opening->on_room));
            }
            caller.expect_room();
            const emitted outcome = caller.emit(read(value, memory));
            erased = std::move(caller);
            return outcome;
        } catch (...) {
            std::move(caller).fail(to_error(std::current_exception()));
            return emitted::ended;
        }
    }

public:
    static constexpr result_reader instance{&complete, &emit};
};

} // namespace act::rpc::detail
