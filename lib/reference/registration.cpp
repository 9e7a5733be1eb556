#include <act/reference/registration.hpp>

#include "reference/directory.hpp"

#include <stdexcept>

namespace act {

registration& registration::operator=(registration&& other) noexcept
{
    registration replaced{std::move(other)};
    directory_.swap(replaced.directory_);
    object_.swap(replaced.object_);
    return *this;
}

void registration::reset() noexcept
{
    const auto object = std::exchange(object_, nullptr);
    if (const auto listed_in = std::exchange(directory_, {}).lock()) {
        listed_in->remove(*object);
    }
}

void registration::add_conversion(const void* result, detail::named_object::conversion conversion)
{
    if (!object_ || !detail::same_type(object_->type, result)) {
        throw std::invalid_argument{"a conversion must return its registered object's result type"};
    }
    object_->conversions.push_back(std::move(conversion));
}

} // namespace act
