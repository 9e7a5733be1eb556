#pragma once

#include <cstdint>

namespace act::detail {

/// Makes the `void*` values that stand for operations. They are never null, never repeat, and are
/// scattered by a random key, so that one that is made up or has a bit changed names nothing.
class cookie_mint {
public:
    cookie_mint();

    [[nodiscard]] void* next() noexcept;

private:
    std::uintptr_t key_;
    std::uintptr_t last_ = 0;
};

} // namespace act::detail
