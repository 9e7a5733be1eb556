#pragma once

#include <act/core/detail/exemption.hpp>
#include <act/core/detail/group_state.hpp>
#include <act/proactor/initiator.hpp>

#include <utility>

namespace act {

/// Owns the operations that are started with `{.group = group}`.
///
/// Destroying it cancels them. No handler of theirs runs afterwards, nor any step of a composed
/// operation or a spawned coroutine; each is destroyed once its service lets go.
class group : public detail::group_state {
public:
    explicit group(const initiator& loop) : group_state{loop}, loop_{loop} {}

    using executor_type = initiator::executor_type;

    [[nodiscard]] executor_type get_executor() const noexcept { return loop_.get_executor(); }

    /// Cancels the members, refuses new ones as `errc::cancelled`, and completes when every
    /// member's handler has run and been destroyed.
    ///
    /// Signature: `void(std::error_code)`. A cancel or timeout ends the wait.
    template <class Token = default_token>
    auto async_close(Token&& token = {})
    {
        return loop_.async<void>(
            std::forward<Token>(token),
            detail::as_drain([this](ticket<void> closed) { close(std::move(closed)); }));
    }

private:
    using group_state::close;

    initiator loop_;
};

} // namespace act
