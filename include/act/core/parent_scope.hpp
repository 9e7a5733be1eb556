#pragma once

#include <act/core/issuer.hpp>

namespace act {

/// Passes a token implicitly: while the scope lives, operations that name no parent get this one.
/// Scopes nest, and the null token means no parent. In a coroutine, a scope ends when the coroutine
/// is next suspended; the operation that it awaits there still gets the parent.
class parent_scope {
public:
    parent_scope(const issuer& loop, token parent);

private:
    detail::scope_stack::entry entry_;
};

} // namespace act
