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
                  chosen}
{
    *on_refusal = [hooks = table(), self = rpc::peer{*this}](act::error error) {
        if (hooks->on_notification_error) {
            hooks->on_notification_error(self, error);
        }
    };
    keep(std::move(on_refusal));
}

} // namespace act::nats
