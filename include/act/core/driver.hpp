#pragma once

#include <act/core/detail/unique_function.hpp>
#include <act/core/timeout.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace act {

namespace detail {
/// The kernel's generator, which is fit for keys.
void fill_from_system(std::span<std::byte> bytes);
} // namespace detail

/// All that a demultiplexer needs from the outside: the time, a way to ask for a turn, and
/// random numbers.
class driver {
public:
    driver() = default;
    driver(const driver&) = delete;
    driver& operator=(const driver&) = delete;

    /// Never goes backwards.
    [[nodiscard]] virtual time_point now() noexcept = 0;

    /// Asks for a turn soon, but not from inside this call. Any thread may call it.
    virtual void wake() noexcept = 0;

    /// The source of keys, salts and jitter. Override it only to make a test repeatable.
    virtual void fill_random(std::span<std::byte> bytes) { detail::fill_from_system(bytes); }

    [[nodiscard]] std::uint64_t random_bits();

    /// Where a trace's ids start. A repeatable driver takes these from a stream of their own, so
    /// that tracing changes no other choice.
    [[nodiscard]] virtual std::uint64_t trace_bits() { return random_bits(); }

    /// Called when the demultiplexer is used outside a turn. Override it to stop the program if
    /// this thread is not the loop's.
    virtual void check_thread() noexcept {}

    /// For an event loop that resumes coroutines outside turns: a test of whether the handler
    /// that is running now still is. It ends a `parent_scope` that a coroutine has left behind.
    [[nodiscard]] virtual detail::unique_function<bool()> watch_handler() { return {}; }

protected:
    ~driver() = default;
};

} // namespace act
