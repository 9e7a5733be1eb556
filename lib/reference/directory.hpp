#pragma once

#include <act/reference/detail/named_object.hpp>

#include <memory>
#include <string_view>
#include <unordered_map>

namespace act::detail {

/// A registry's objects, by name.
class directory {
public:
    explicit directory(issuer loop) noexcept : loop_{std::move(loop)} {}
    directory(const directory&) = delete;
    directory& operator=(const directory&) = delete;

    /// Cancels what was sealed for any of the objects.
    ~directory();

    /// False if the name is taken.
    [[nodiscard]] bool add(const std::shared_ptr<named_object>& object);

    /// Also cancels what was sealed for it.
    void remove(named_object& object) noexcept;

    void cancel_sealed() noexcept;

    [[nodiscard]] std::weak_ptr<named_object> watch(std::string_view name) const;

    [[nodiscard]] std::shared_ptr<named_object> find(std::string_view name) const
    {
        return watch(name).lock();
    }

private:
    void cancel_sealed(named_object& object) noexcept;

    issuer loop_;
    /// Each key views its object's name.
    std::unordered_map<std::string_view, std::shared_ptr<named_object>> objects_;
};

} // namespace act::detail
