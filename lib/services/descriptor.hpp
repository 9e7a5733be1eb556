#pragma once

#include <act/core/issuer.hpp>

#include <optional>
#include <utility>

namespace act::detail {

/// Owns a file descriptor. A file and its operations share one, so that its number cannot pass to
/// another file while any of them may still use it.
class descriptor {
public:
    explicit descriptor(int number) noexcept : number_{number} {}
    descriptor(const descriptor&) = delete;
    descriptor& operator=(const descriptor&) = delete;
    ~descriptor();

    [[nodiscard]] int number() const noexcept { return number_; }
    [[nodiscard]] int release() noexcept { return std::exchange(number_, -1); }

    /// Has the destructor answer `work`.
    void report_close_to(const issuer& loop, ticket<void> work) noexcept
    {
        loop_ = loop;
        closed_ = std::move(work);
    }

private:
    int number_;
    std::optional<issuer> loop_;
    ticket<void> closed_;
};

} // namespace act::detail
