#pragma once

#include <act/channel/detail/memory_budget.hpp>
#include <act/rpc/detail/encoding/head.hpp>

#include <limits>
#include <memory>
#include <string>
#include <string_view>

namespace act::rpc::detail {

/// Memory for the containers of `msgpack::object`s, made only when one needs it. It also counts
/// what a typed value allocates, since one nil can stand for an element of any size.
class arena {
public:
    /// Starts the count for the value at `position`.
    void begin_value(const char* position) noexcept
    {
        start_ = position;
        charged_ = 0;
    }

    /// Call it before `Size` bytes are allocated for what lies at `position`. Throws `mismatch`.
    template <std::size_t Size>
    void charge([[maybe_unused]] const char* position)
    {
        if constexpr (Size > small_element) {
            charged_ += Size;
            if (charged_ > allowance) [[unlikely]] {
                check_allowance(position);
            }
        }
    }

    /// About how much the elements of containers have taken since `clear()`.
    [[nodiscard]] std::size_t decoded_size() const noexcept { return decoded_size_; }

    /// Call it before the bytes are allocated. Throws `mismatch` if they could never fit in the
    /// budget, and `errc::overloaded` if they do not fit now.
    void add_decoded(std::size_t bytes)
    {
        decoded_size_ += bytes;
        if (decoded_size_ > always_decoded && budget_ != nullptr) [[unlikely]] {
            reserve();
        }
    }

    /// Has what is decoded from `input_size` bytes count against `budget`, which may be empty, and
    /// must stay in place until `stop_counting()`.
    void count_against(const std::shared_ptr<act::detail::memory_budget>& budget,
                       std::size_t input_size) noexcept
    {
        budget_ = &budget;
        input_size_ = input_size;
    }

    void stop_counting() noexcept
    {
        budget_ = nullptr;
        reserved_.reset();
    }

    template <class T>
    [[nodiscard]] T* allocate(std::size_t count)
    {
        if (!zone_) {
            zone_ = std::make_unique<msgpack::zone>();
        }
        used_ = true;
        add_decoded(count * sizeof(T));
        return static_cast<T*>(zone_->allocate_align(count * sizeof(T), alignof(T)));
    }

    void clear()
    {
        if (std::exchange(decoded_size_, 0) != 0 && std::exchange(used_, false)) {
            zone_->clear();
        }
    }

private:
    /// Elements up to this size are not counted, since `max_items` bounds their memory.
    static constexpr std::size_t small_element = 64;
    static constexpr std::size_t allowance = std::size_t{256} << 20;
    static constexpr std::size_t always_decoded = 64 << 10;

    void check_allowance(const char* position) const;
    void reserve();

    const char* start_ = nullptr;
    std::size_t charged_ = 0;
    std::size_t decoded_size_ = 0;
    const std::shared_ptr<act::detail::memory_budget>* budget_ = nullptr;
    std::size_t input_size_ = 0;
    std::unique_ptr<act::detail::memory_charge> reserved_;
    std::unique_ptr<msgpack::zone> zone_;
    bool used_ = false;
};

/// Checks no bounds: a scanner has accepted the bytes, or the caller knows that they suffice.
class reader {
public:
    reader() noexcept = default;
    explicit reader(const char* at) noexcept : at_{at} {}
    explicit reader(std::string_view bytes) noexcept : at_{bytes.data()} {}

    [[nodiscard]] const char* position() const noexcept { return at_; }

    /// Steps over an item, but into a container.
    [[gnu::always_inline]] head step() noexcept
    {
        const head found = read_head(at_, std::numeric_limits<std::size_t>::max());
        at_ += found.size + found.payload;
        return found;
    }

    /// The same, but returns `use(head)`, which is inlined for each kind of head.
    template <class Use>
    [[gnu::always_inline]] auto step(Use use)
    {
        return with_head(at_, std::numeric_limits<std::size_t>::max(),
                         [&](const head& found) __attribute__((always_inline)) {
                             at_ += found.size + found.payload;
                             return use(found);
                         });
    }

    /// Steps over one item. True if it is a string or binary data, which `bytes` then views.
    [[gnu::always_inline]] bool read_bytes(std::string_view& bytes) noexcept
    {
        const head found = step();
        bytes = {at_ - found.payload, found.payload};
        return found.type == msgpack::type::STR || found.type == msgpack::type::BIN;
    }

    /// Steps over the next item only if it is nil.
    bool skip_nil() noexcept
    {
        const bool is_nil = *at_ == '\xc0';
        at_ += is_nil ? 1 : 0;
        return is_nil;
    }

    /// The next item. Strings point into the input; a container has its size but no contents yet.
    msgpack::object shallow() noexcept;

    /// The next value, whole.
    [[nodiscard]] msgpack::object object(arena& memory);

    /// The bytes of the next value.
    std::string_view skip() noexcept
    {
        const char* const start = at_;
        for (std::uint64_t remaining = 1; remaining != 0; --remaining) {
            remaining += step().children;
        }
        return {start, at_};
    }

private:
    const char* at_ = nullptr;
};

/// For a message, such as "a string" or "an array of 3".
[[nodiscard]] std::string describe(const char* value);

} // namespace act::rpc::detail
