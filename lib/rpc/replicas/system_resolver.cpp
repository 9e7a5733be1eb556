#include "rpc/replicas/system_resolver.hpp"

#include "channel/name_lookup.hpp"

#include <optional>
#include <utility>

namespace act::rpc::detail {

resolver system_resolver(const initiator& loop)
{
    return
        [executor = loop.get_executor()](ticket<std::vector<endpoint>> work, const endpoint& name) {
            if (name.over() != endpoint::protocol::tcp) {
                std::move(work).complete(std::vector{name});
                return;
            }
            struct pending {
                ticket<std::vector<endpoint>> work;
                std::optional<act::detail::name_lookup> lookup;
            };
            const auto state = std::make_shared<pending>();
            state->work = std::move(work);
            state->lookup.emplace(
                executor, name.host(),
                [weak = std::weak_ptr{state},
                 port = name.port()](const act::detail::lookup_result& found) {
                    std::vector<endpoint> addresses;
                    addresses.reserve(found.addresses.size());
                    for (const asio::ip::address& each : found.addresses) {
                        addresses.emplace_back(each.to_string(), port);
                    }
                    if (const auto waiting = weak.lock()) {
                        std::move(waiting->work).fail(found.error, std::move(addresses));
                    }
                });
            // The hook is the owner, so the lookup ends with the operation or its proactor.
            state->work.on_cancel([state] { state->work = {}; });
        };
}

} // namespace act::rpc::detail
