#pragma once

#include <act/core/detail/process_epoch.hpp>
#include <act/proactor/initiator.hpp>
#include <act/services/detail/service_handle.hpp>
#include <act/services/file.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <ranges>
#include <span>
#include <system_error>
#include <utility>

namespace act {

namespace detail {
class file_backend;
}

struct file_options {
    /// False goes straight to the threads.
    bool use_ring = true;
    /// How many operations one system call submits. More than this can be in flight.
    unsigned ring_entries = 256;
    /// How many threads do the work where there is no ring.
    std::size_t threads = 4;
    /// An operation beyond this many that wait ends as `errc::overloaded`.
    std::size_t max_queued = std::size_t{1} << 20;
};

/// Reads and writes files on io_uring or, where that is not available, on threads of its own.
///
/// It belongs to its proactor's thread or strand. Operations run in any order. Their errors are the
/// system's. Destroying it cancels them, and waits until the kernel has let go of every buffer.
/// In the child of a `fork`, its operations are `errc::unsupported`.
///
/// Cancellation: an operation that has not begun ends at once. One that has is waited for, and what
/// it did is reported.
class file_service {
public:
    using executor_type = initiator::executor_type;

    explicit file_service(const initiator& loop, const file_options& chosen = {});
    file_service(const file_service&) = delete;
    file_service& operator=(const file_service&) = delete;
    ~file_service();

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return handle_.loop().get_executor();
    }

    /// Why the threads do the work, or success if a ring does. It is the kernel's error, or else
    /// `errc::unsupported` with a reason.
    [[nodiscard]] act::error ring_refusal() const noexcept { return ring_refusal_; }

    /// Signature: `void(std::error_code, act::file)`. What cannot seek, such as a pipe, is refused.
    template <class Token = default_token>
    auto async_open(std::filesystem::path path, const open_options& how, Token&& token = {})
    {
        return start<file, &file_service::open>(std::forward<Token>(token), std::move(path), how);
    }

    /// Fills `buffer` from `offset`. It reads less only at the end of the file, which is no error.
    ///
    /// Signature: `void(std::error_code, std::size_t)`; after an error, the bytes that were read.
    /// Lifetime: `buffer` must live until the handler is called or destroyed.
    template <class Token = default_token>
    auto async_read(const file& source, std::uint64_t offset, std::span<std::byte> buffer,
                    Token&& token = {})
    {
        return start<std::size_t, &file_service::read>(std::forward<Token>(token),
                                                       source.descriptor_, offset, buffer);
    }

    /// Writes all of `buffer` at `offset`.
    ///
    /// Signature: `void(std::error_code, std::size_t)`; after an error, the bytes that were
    /// written. Lifetime: `buffer` must live until the handler is called or destroyed.
    template <class Token = default_token>
    auto async_write(const file& target, std::uint64_t offset, std::span<const std::byte> buffer,
                     Token&& token = {})
    {
        return start<std::size_t, &file_service::write>(
            std::forward<Token>(token), target.descriptor_, offset, buffer, nullptr);
    }

    /// The same for a temporary or moved container, such as a vector, which the write keeps.
    template <std::convertible_to<std::span<const std::byte>> Bytes, class Token = default_token>
        requires(!std::ranges::borrowed_range<Bytes> && std::ranges::range<Bytes>)
    auto async_write(const file& target, std::uint64_t offset, Bytes&& bytes, Token&& token = {})
    {
        const auto kept = std::make_shared<const Bytes>(std::forward<Bytes>(bytes));
        return start<std::size_t, &file_service::write>(std::forward<Token>(token),
                                                        target.descriptor_, offset,
                                                        std::span<const std::byte>{*kept}, kept);
    }

    /// Makes durable the writes that have completed. Signature: `void(std::error_code)`.
    template <class Token = default_token>
    auto async_sync(const file& target, Token&& token = {})
    {
        return start<void, &file_service::sync>(std::forward<Token>(token), target.descriptor_);
    }

    /// Closes `target` once the operations that were started on it have ended.
    ///
    /// Signature: `void(std::error_code)`. The file is closed whatever the outcome.
    template <class Token = default_token>
    auto async_close(file target, Token&& token = {})
    {
        return start<void, &file_service::close>(std::forward<Token>(token),
                                                 std::move(target.descriptor_));
    }

private:
    using shared_descriptor = std::shared_ptr<detail::descriptor>;

    template <class T, auto Serve, class Token, class... Args>
    auto start(Token&& token, Args&&... args)
    {
        return handle_.async<T>(
            std::forward<Token>(token),
            [](file_service& self, ticket<T> work, auto&&... given) {
                if (self.admits(work)) {
                    (self.*Serve)(std::move(work), std::forward<decltype(given)>(given)...);
                }
            },
            std::forward<Args>(args)...);
    }

    [[nodiscard]] bool admits(any_ticket& work);
    void open(ticket<file> work, const std::filesystem::path& path, const open_options& how);
    void read(ticket<std::size_t> work, shared_descriptor source, std::uint64_t offset,
              std::span<std::byte> buffer);
    void write(ticket<std::size_t> work, shared_descriptor target, std::uint64_t offset,
               std::span<const std::byte> buffer, std::shared_ptr<const void> owner);
    void sync(ticket<void> work, shared_descriptor target);
    void close(ticket<void> work, shared_descriptor target);

    detail::service_handle<file_service> handle_;
    detail::process_epoch epoch_;
    act::error ring_refusal_;
    std::shared_ptr<detail::file_backend> backend_;
};

} // namespace act
