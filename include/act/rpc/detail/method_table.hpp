#pragma once

#include <act/channel/detail/memory_budget.hpp>
#include <act/core/detail/unique_function.hpp>
#include <act/core/options.hpp>
#include <act/rpc/detail/method_load.hpp>
#include <act/rpc/errors.hpp>
#include <act/rpc/request.hpp>

#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <vector>

namespace act::rpc::detail {

class interceptor_chain;
class responder;
class server_load;

class method : public std::enable_shared_from_this<method> {
public:
    method(bool at_once, bool coroutine, bool catch_all) noexcept
        : answers_at_once{at_once}, is_coroutine{coroutine}, is_catch_all{catch_all}
    {
    }
    method(const method&) = delete;
    method& operator=(const method&) = delete;
    virtual ~method() = default;

    /// An exception becomes the caller's error.
    virtual void invoke(responder& replies, request& call) = 0;

    /// It starts no operation to stand for the call.
    const bool answers_at_once;
    const bool is_coroutine;
    const bool is_catch_all;
    /// It has a typed stream, so how long it takes says nothing of a queue.
    bool has_stream = false;
    /// That is the caller's.
    bool reads_stream = false;
    /// How the labels of its operations start.
    label name = "serve ";
    method_load load;
};

/// Names that start so belong to the protocols.
inline constexpr std::string_view reserved_prefix = "act.";

/// What the owner of a client or server has bound. Its connections share it.
class method_table {
public:
    /// Throws `std::invalid_argument` if the name is taken or reserved.
    void add(std::string name, std::shared_ptr<method> bound);
    void set_catch_all(std::shared_ptr<method> bound);

    /// Tells `watcher` of what is bound now, and later.
    void watch(const std::shared_ptr<protocol>& watcher);
    /// Tells the watchers that `listens()` may have changed.
    void announce_listening() const noexcept;

    /// The catch-all for any other name; null if there is none.
    [[nodiscard]] method* find(std::string_view name)
    {
        // Calls come in runs, and a comparison is cheaper than a hash.
        return last_ != nullptr && is_same(last_->first, name) ? last_->second.get()
                                                               : look_up(name);
    }

    /// Empty unless `load` is that of a method with a name. It searches them all.
    [[nodiscard]] std::string_view name_of(const method_load* load) const noexcept;

    /// Of all the methods but the catch-all, in no order.
    [[nodiscard]] std::vector<std::string> names() const;

    /// Whether anything here would want to hear from the peer.
    [[nodiscard]] bool listens() const noexcept
    {
        return !by_name_.empty() || catch_all_ || on_close;
    }

    act::detail::unique_function<void(const peer&)> on_open;
    act::detail::unique_function<void(const peer&, act::error)> on_close;
    act::detail::unique_function<void(const peer&, act::error)> on_notification_error;
    act::detail::unique_function<void(const exception_report&)> on_exception;
    bool reveals_exceptions = false;
    /// Null if there are none.
    std::shared_ptr<interceptor_chain> interceptors;
    /// Runs those that are coroutines. It is made for the first call that needs it.
    std::shared_ptr<method> gate;
    /// The metadata that a call's children send on.
    std::vector<std::string> forwarded_keys;
    /// A server's, from its construction. A client has none.
    std::shared_ptr<act::detail::memory_budget> budget;
    /// A client's is made when it is first called.
    std::shared_ptr<server_load> load;

    /// Its owner is being destroyed, so nothing here may be called.
    void on_owner_destroyed() noexcept;
    bool owner_destroyed = false;

private:
    struct name_hash : std::hash<std::string_view> {
        using is_transparent = void;
    };
    using map =
        std::unordered_map<std::string, std::shared_ptr<method>, name_hash, std::equal_to<>>;

    /// Most names are too short to be worth a call to memcmp.
    [[nodiscard]] static bool is_same(std::string_view one, std::string_view other) noexcept
    {
        const std::size_t size = one.size();
        const auto ends_match = [&](auto width) {
            return std::memcmp(&one.front(), &other.front(), width) == 0 &&
                   std::memcmp(&one[size - width], &other[size - width], width) == 0;
        };
        return size != other.size()    ? false
               : size < 4 || size > 16 ? one == other
               : size <= 8             ? ends_match(std::integral_constant<std::size_t, 4>{})
                                       : ends_match(std::integral_constant<std::size_t, 8>{});
    }

    [[nodiscard]] method* look_up(std::string_view name);
    void announce_binding(std::optional<std::string_view> name) const;

    std::vector<std::weak_ptr<protocol>> watchers_;
    map by_name_;
    const map::value_type* last_ = nullptr;
    std::shared_ptr<method> catch_all_;
};

/// A name from the peer as it goes in a message: shortened, and escaped so that it stays text.
[[nodiscard]] std::string quote_name(std::string_view method_name);

[[nodiscard]] act::error unknown_method_error(std::string_view method_name);

} // namespace act::rpc::detail
