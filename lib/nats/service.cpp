#include "nats/serving.hpp"

#include <act/nats/service.hpp>

namespace act::nats {

service::service(const initiator& loop, const broker& through, rpc::server& server,
                 const std::string& subject, const service_options& chosen)
    : loop_{loop}
{
    auto made =
        std::make_unique<detail::serving>(loop, through, subject, server.settings(), chosen);
    server.watch(made->handle());
    serving_ = made->handle();
    server.adopt(std::move(made));
}

service::~service()
{
    if (const auto serving = serving_.lock()) {
        serving->stop();
    }
}

void service::wait_ready(const std::weak_ptr<detail::serving>& of, ticket<void> ready)
{
    const auto serving = of.lock();
    serving ? serving->wait_ready(std::move(ready)) : std::move(ready).fail(errc::shut_down);
}

} // namespace act::nats
