// A service's own category of errors.
#pragma once

#include <act/core/error.hpp>

#include <string>
#include <system_error>

namespace act::test {

class named_category final : public std::error_category {
public:
    explicit named_category(const char* name) noexcept : name_{name} {}

    [[nodiscard]] const char* name() const noexcept override { return name_; }
    [[nodiscard]] std::string message(int code) const override
    {
        return "code " + std::to_string(code);
    }

private:
    const char* name_;
};

/// Its category is registered.
inline std::error_code out_of_stock()
{
    static const named_category shop{"shop"};
    register_error_category(shop);
    return {7, shop};
}

} // namespace act::test
