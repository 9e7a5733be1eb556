#pragma once

#include <act/nats/broker.hpp>
#include <act/rpc/server.hpp>

#include <memory>
#include <string>
#include <utility>

namespace act::nats {

namespace detail {
class replier;
}

/// Has a server answer each of its methods `m` on `SUBJECT.m`, in a queue group.
///
/// To the server it is one more connection, which ends when the server is drained or destroyed. It
/// belongs to the server's loop.
class service {
public:
    using executor_type = initiator::executor_type;

    /// Throws `std::invalid_argument` if the subject or the queue is bad, or if a method's name
    /// does not fit in a subject. A later `bind` of such a name throws too.
    service(const initiator& loop, const broker& through, rpc::server& server,
            const std::string& subject, const service_options& chosen = {});
    service(const service&) = delete;
    service& operator=(const service&) = delete;

    /// Cancels the calls being served. Their callers get `errc::shut_down`.
    ~service();

    [[nodiscard]] executor_type get_executor() const noexcept { return loop_.get_executor(); }

    /// Completes when the broker's node knows of every method bound so far. Other nodes of a
    /// cluster learn a moment later. If no node can be reached it fails as `errc::disconnected`,
    /// with the cause, though the service goes on trying.
    ///
    /// Signature: `void(std::error_code)`. A cancel or timeout ends only the wait.
    template <class Token = default_token>
    auto async_wait_ready(Token&& token = {}) const
    {
        return loop_.async<void>(std::forward<Token>(token), [of = replier_](ticket<void> ready) {
            wait_ready(of, std::move(ready));
        });
    }

private:
    static void wait_ready(const std::weak_ptr<detail::replier>& of, ticket<void> ready);

    initiator loop_;
    std::weak_ptr<detail::replier> replier_;
};

} // namespace act::nats
