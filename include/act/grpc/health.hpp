#pragma once

#include <act/rpc/server.hpp>

#include <memory>
#include <string>

namespace act::grpc {

/// Serves `grpc.health.v1.Health`, which load balancers and Kubernetes ask. Copies share one state,
/// and the server keeps answering after the last is gone. It belongs to the server's thread.
class health {
public:
    /// The server as a whole, whose name is empty, begins as serving.
    explicit health(rpc::server& server);

    /// Names a service, such as `shop.Orders`, and tells those who watch it of a change.
    void set_serving(const std::string& service, bool is_serving) const;

    /// Has nothing be serving from now on, and ends the watches. Call it before a drain, which
    /// would wait for those.
    void shut_down() const;

private:
    class state;

    std::shared_ptr<state> state_;
};

} // namespace act::grpc
