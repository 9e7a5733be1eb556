#include "reference/directory.hpp"

namespace act::detail {

directory::~directory()
{
    while (!objects_.empty()) {
        const std::shared_ptr<named_object> object = objects_.begin()->second;
        remove(*object);
    }
}

bool directory::add(const std::shared_ptr<named_object>& object)
{
    return objects_.try_emplace(object->name, object).second;
}

void directory::remove(named_object& object) noexcept
{
    objects_.erase(object.name);
    cancel_sealed(object);
}

void directory::cancel_sealed() noexcept
{
    for (const auto& [name, object] : objects_) {
        cancel_sealed(*object);
    }
}

void directory::cancel_sealed(named_object& object) noexcept
{
    while (!object.sealed.empty()) {
        loop_.cancel(object.sealed.pop_front().sealed);
    }
}

std::weak_ptr<named_object> directory::watch(std::string_view name) const
{
    const auto found = objects_.find(name);
    return found != objects_.end() ? std::weak_ptr{found->second} : std::weak_ptr<named_object>{};
}

} // namespace act::detail
