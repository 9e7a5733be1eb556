#include <act/topic/bus.hpp>

#include <mutex>
#include <unordered_map>

namespace act {

struct bus::directory {
    std::mutex mutex;
    std::unordered_map<std::string, std::weak_ptr<detail::topic_state>> topics;
    std::size_t size_after_sweep = 0;
    bool closed = false;
};

bus::bus() : directory_{std::make_shared<directory>()} {}

topic<buffer> bus::open(const std::string& name, const buffer_settings& pool) const
{
    return topic<buffer>{open_state(name, topic_description::of<buffer>(pool))};
}

std::shared_ptr<detail::topic_state> bus::open_state(const std::string& name,
                                                     const topic_description& offered) const
{
    std::shared_ptr<detail::topic_state> state = find(name);
    if (const act::error refusal = state ? state->open(offered) : errc::shut_down) {
        throw system_error{refusal};
    }
    return state;
}

std::shared_ptr<detail::topic_state> bus::find(const std::string& name) const
{
    const std::scoped_lock held{directory_->mutex};
    if (directory_->closed) {
        return nullptr;
    }
    auto& topics = directory_->topics;
    if (topics.size() > 2 * directory_->size_after_sweep) {
        std::erase_if(topics, [](const auto& entry) { return entry.second.expired(); });
        directory_->size_after_sweep = topics.size();
    }
    std::weak_ptr<detail::topic_state>& entry = topics[name];
    std::shared_ptr<detail::topic_state> state = entry.lock();
    if (!state || state->is_closed()) {
        state = std::make_shared<detail::topic_state>(name);
        entry = state;
    }
    return state;
}

void bus::close() const
{
    std::unique_lock held{directory_->mutex};
    directory_->closed = true;
    const auto topics = std::exchange(directory_->topics, {});
    held.unlock();
    for (const auto& [name, entry] : topics) {
        if (const std::shared_ptr<detail::topic_state> state = entry.lock()) {
            state->close({});
        }
    }
}

} // namespace act
