#include <act/rpc/detail/method_table.hpp>
#include <act/rpc/detail/protocol.hpp>
#include <act/rpc/interceptor.hpp>

#include <fmt/format.h>

#include <stdexcept>

namespace act::rpc::detail {

void method_table::add(std::string name, std::shared_ptr<method> bound)
{
    if (name.starts_with(reserved_prefix)) {
        throw std::invalid_argument{fmt::format(
            "cannot bind {:?}: names that start with {:?} are reserved", name, reserved_prefix)};
    }
    if (by_name_.contains(name)) {
        throw std::invalid_argument{fmt::format("{:?} is already bound", name)};
    }
    announce_binding(name);
    by_name_.emplace(std::move(name), std::move(bound));
    announce_listening();
}

void method_table::set_catch_all(std::shared_ptr<method> bound)
{
    if (catch_all_) {
        throw std::invalid_argument{"a catch-all method is already bound"};
    }
    announce_binding(std::nullopt);
    catch_all_ = std::move(bound);
    announce_listening();
}

void method_table::on_owner_destroyed() noexcept
{
    owner_destroyed = true;
    if (interceptors) {
        interceptors->on_owner_destroyed();
    }
}

void method_table::watch(const std::shared_ptr<protocol>& watcher)
{
    for (const auto& entry : by_name_) {
        watcher->on_bind(entry.first);
    }
    if (catch_all_) {
        watcher->on_bind(std::nullopt);
    }
    std::erase_if(watchers_, [](const auto& earlier) { return earlier.expired(); });
    watchers_.push_back(watcher);
}

void method_table::announce_binding(std::optional<std::string_view> name) const
{
    for (const auto& each : watchers_) {
        if (const auto watcher = each.lock()) {
            watcher->on_bind(name);
        }
    }
}

void method_table::announce_listening() const noexcept
{
    for (const auto& each : watchers_) {
        if (const auto watcher = each.lock()) {
            watcher->on_listening();
        }
    }
}

method* method_table::look_up(std::string_view name)
{
    const auto found = by_name_.empty() ? by_name_.end() : by_name_.find(name);
    if (found == by_name_.end()) {
        return catch_all_.get();
    }
    last_ = &*found;
    return found->second.get();
}

std::string_view method_table::name_of(const method_load* load) const noexcept
{
    for (const auto& [name, bound] : by_name_) {
        if (&bound->load == load) {
            return name;
        }
    }
    return {};
}

std::vector<std::string> method_table::names() const
{
    std::vector<std::string> all;
    all.reserve(by_name_.size());
    for (const auto& entry : by_name_) {
        all.push_back(entry.first);
    }
    return all;
}

act::error unknown_method_error(std::string_view method_name)
{
    return explain(errc::unknown_method, "unknown method " + quote_name(method_name));
}

std::string quote_name(std::string_view method_name)
{
    return fmt::format("{:?}", method_name.substr(0, 100));
}

} // namespace act::rpc::detail
