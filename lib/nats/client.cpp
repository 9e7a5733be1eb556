#include "nats/calling.hpp"

#include <act/nats/client.hpp>

namespace act::nats {

client::client(const initiator& loop, const broker& through, const std::string& subject,
               const rpc::options& chosen)
    : client{loop, through, subject, chosen, std::make_shared<refusal_hook>()}
{
}

client::client(const initiator& loop, const broker& through, const std::string& subject,
               const rpc::options& chosen, std::shared_ptr<refusal_hook> on_refusal)
    : rpc::client{loop,
                  std::make_unique<detail::calling>(loop, through, subject, chosen, on_refusal),
                  chosen},
      on_refusal_{std::move(on_refusal)}
{
    *on_refusal_ = [this](std::error_code error) {
        const auto hooks = table(); // The hook may destroy this client.
        if (hooks->on_notification_error) {
            hooks->on_notification_error(rpc::peer{*this}, error);
        }
    };
}

} // namespace act::nats
