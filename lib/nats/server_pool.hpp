#pragma once

#include <act/nats/options.hpp>

#include <nats/nats.h>

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace act::nats::detail {

template <class T, auto Destroy>
using owned = std::unique_ptr<T, std::integral_constant<decltype(Destroy), Destroy>>;

/// What nats.c has to say of a call on this thread that has just failed.
[[nodiscard]] std::string describe_status(natsStatus status);

/// Throws `std::invalid_argument` if nats.c refused an option.
void require_setting(natsStatus status);

/// The servers to try, and what nats.c needs to be let in. Credentials are taken out of the URLs at
/// once, so that no message can show them.
class server_pool {
public:
    /// Throws `std::invalid_argument`.
    server_pool(std::string_view urls, const broker_options& chosen);
    server_pool(const server_pool&) = delete;
    server_pool& operator=(const server_pool&) = delete;

    [[nodiscard]] natsOptions* settings() const noexcept { return settings_.get(); }
    [[nodiscard]] std::size_t size() const noexcept { return urls_.size(); }

    /// The one that has waited longest for its turn.
    [[nodiscard]] std::string next();

    /// Replaces those that a cluster named earlier.
    void learn(const std::vector<std::string>& discovered);

private:
    std::vector<std::string> given_;
    std::deque<std::string> urls_;
    std::string key_file_; // `settings_` points into it.
    owned<natsOptions, &natsOptions_Destroy> settings_;
};

} // namespace act::nats::detail
