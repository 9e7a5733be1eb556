#include "services/fork_watch.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(execution/context.hpp)
#include ACT_ASIO_HEADER(execution_context.hpp)
#include ACT_ASIO_HEADER(query.hpp)

#include <mutex>
#include <vector>

namespace act::detail {
namespace {

class fork_watchers final : public asio::execution_context::service {
public:
    using callback = unique_function<void()>;

    static inline asio::execution_context::id id;

    explicit fork_watchers(asio::execution_context& owner) : service{owner} {}

    void add(const std::shared_ptr<callback>& added)
    {
        const std::scoped_lock held{mutex_};
        if (watchers_.size() > 2 * size_after_sweep_) {
            std::erase_if(watchers_, [](const auto& each) { return each.expired(); });
            size_after_sweep_ = watchers_.size();
        }
        watchers_.push_back(added);
    }

private:
    void shutdown() override {}

    // A child has one thread, so it takes no lock.
    void notify_fork(asio::execution_context::fork_event event) override
    {
        if (event != asio::execution_context::fork_child) {
            return;
        }
        const auto watching = watchers_; // A callback may add one.
        for (const std::weak_ptr<callback>& each : watching) {
            if (const auto alive = each.lock()) {
                (*alive)();
            }
        }
    }

    std::mutex mutex_;
    std::vector<std::weak_ptr<callback>> watchers_;
    std::size_t size_after_sweep_ = 0;
};

} // namespace

std::shared_ptr<void> watch_for_fork(const initiator& loop, unique_function<void()> in_child)
{
    auto watcher = std::make_shared<fork_watchers::callback>(std::move(in_child));
    asio::use_service<fork_watchers>(asio::query(loop.get_executor(), asio::execution::context))
        .add(watcher);
    return watcher;
}

} // namespace act::detail
