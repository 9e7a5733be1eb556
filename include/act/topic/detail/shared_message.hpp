#pragma once

// No code of the user's runs under a topic's lock, where it could not use a topic. So a type that
// has any in its copy, move or destructor goes through the queues behind a pointer.

#include <act/topic/buffer.hpp>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace act::detail {

template <class T>
inline constexpr bool queued_in_place =
    std::is_trivially_copyable_v<T> || std::same_as<T, buffer> || std::same_as<T, std::string>;

template <class T>
inline constexpr bool queued_in_place<std::vector<T>> = std::is_trivially_copyable_v<T>;

/// One message in any number of queues. Unlike a `std::shared_ptr`, its last holder can tell that
/// the others have finished reading.
template <class T>
class shared_message {
public:
    shared_message() noexcept = default;
    explicit shared_message(const T& data) : block_{new block{data}} {}
    explicit shared_message(T&& data) : block_{new block{std::move(data)}} {}

    shared_message(const shared_message& other) noexcept : block_{other.block_}
    {
        block_->holders.fetch_add(1, std::memory_order_relaxed);
    }

    shared_message(shared_message&& other) noexcept : block_{std::exchange(other.block_, nullptr)}
    {
    }

    shared_message& operator=(shared_message other) noexcept
    {
        std::swap(block_, other.block_);
        return *this;
    }

    ~shared_message()
    {
        if (block_ != nullptr && block_->holders.fetch_sub(1, std::memory_order_acq_rel) == 1) {
            delete block_;
        }
    }

    /// The last holder moves the message, and the others copy it.
    void assign_to(T& target) &&
    {
        if (block_->holders.load(std::memory_order_acquire) == 1) {
            target = std::move(block_->data);
        } else {
            target = std::as_const(block_->data);
        }
    }

private:
    struct block {
        T data;
        std::atomic<std::size_t> holders = 1;
    };

    block* block_ = nullptr;
};

/// What a queue holds for a `T`.
template <class T>
using queued = std::conditional_t<queued_in_place<T>, T, shared_message<T>>;

/// Keeps the messages that a publisher overwrote until it has let go of the lock.
template <class T>
using overwritten =
    std::conditional_t<queued_in_place<T>, std::monostate, std::vector<shared_message<T>>>;

} // namespace act::detail
