#pragma once

#include <act/core/issuer.hpp>

namespace act {

/// Passes a token implicitly: while the scope lives, operations that name no parent get this one.
/// Scopes nest, and the null token means no parent. Do not keep one across a `co_await`.
class parent_scope {
public:
    parent_scope(const issuer& loop, token parent) noexcept
        : loop_{loop.state()}, outer_{loop_->exchange_implicit_parent(parent)}
    {
    }

    parent_scope(const parent_scope&) = delete;
    parent_scope& operator=(const parent_scope&) = delete;
    ~parent_scope() { loop_->exchange_implicit_parent(outer_); }

private:
    std::shared_ptr<detail::dispatcher> loop_;
    token outer_;
};

} // namespace act
