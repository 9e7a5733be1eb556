#include "grpc/raw_message.hpp"

#include <act/grpc/health.hpp>

#include <list>
#include <map>

namespace act::grpc {

using detail::raw_message;

class health::state {
public:
    [[nodiscard]] raw_message check(const raw_message& request) const
    {
        const serving found = status_of(service_in(request));
        if (found == serving::unknown_service) {
            throw act::explain(errc::not_found, "unknown service");
        }
        return response(found);
    }

    void watch(ticket<raw_message> stream, const raw_message& request)
    {
        stream.default_timeout(timeout::never());
        if (is_shut_down_) {
            std::move(stream).complete(response(serving::no));
            return;
        }
        const auto place =
            watches_.insert(watches_.end(), {std::move(stream), service_in(request)});
        // A watcher that does not read gets only the latest status once it does.
        place->stream.on_room([this, place] { tell(*place); });
        tell(*place);
        place->stream.on_cancel([this, place] { watches_.erase(place); });
    }

    void set(const std::string& service, bool is_serving)
    {
        services_[service] = is_serving && !is_shut_down_;
        for (watcher& each : watches_) {
            tell(each);
        }
    }

    void shut_down()
    {
        is_shut_down_ = true;
        for (auto& entry : services_) {
            entry.second = false;
        }
        for (watcher& each : std::exchange(watches_, {})) {
            each.stream.on_cancel(nullptr);
            std::move(each.stream).complete(response(serving::no));
        }
    }

private:
    /// The numbers of `HealthCheckResponse.ServingStatus`.
    enum class serving : std::uint8_t { untold, yes, no, unknown_service };

    struct watcher {
        ticket<raw_message> stream;
        std::string service;
        serving told = serving::untold;
    };

    static std::string service_in(const raw_message& request)
    {
        return detail::text_field(detail::fields_of(request), 1).value_or("");
    }

    static raw_message response(serving status)
    {
        raw_message made;
        detail::fields_of(made).AddVarint(1, static_cast<std::uint64_t>(status));
        return made;
    }

    [[nodiscard]] serving status_of(const std::string& service) const
    {
        const auto found = services_.find(service);
        return found == services_.end() ? serving::unknown_service
               : found->second          ? serving::yes
                                        : serving::no;
    }

    void tell(watcher& watching) const
    {
        const serving now = status_of(watching.service);
        if (now != watching.told && watching.stream.emit(response(now)) == emitted::accepted) {
            watching.told = now;
        }
    }

    std::map<std::string, bool> services_{{"", true}};
    std::list<watcher> watches_;
    bool is_shut_down_ = false;
};

health::health(rpc::server& server) : state_{std::make_shared<state>()}
{
    server.bind("grpc.health.v1.Health/Check",
                [kept = state_](const raw_message& request) { return kept->check(request); });
    server.bind("grpc.health.v1.Health/Watch",
                [kept = state_](ticket<raw_message> stream, const raw_message& request) {
                    kept->watch(std::move(stream), request);
                });
}

void health::set_serving(const std::string& service, bool is_serving) const
{
    state_->set(service, is_serving);
}

void health::shut_down() const
{
    state_->shut_down();
}

} // namespace act::grpc
