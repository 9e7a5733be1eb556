#pragma once

#include "witness.hpp"

#include <act/rpc.hpp>

#include <optional>
#include <string>

namespace simulation {

/// One program on a host of its own, with a proactor and a server.
class process {
public:
    process(const process&) = delete;
    process& operator=(const process&) = delete;
    virtual ~process() = default;

    [[nodiscard]] process_id id() const noexcept { return id_; }
    [[nodiscard]] const std::string& host() const noexcept { return host_; }
    [[nodiscard]] bool is_serving() const noexcept { return listener_.has_value(); }
    [[nodiscard]] std::uint64_t stale_completions() const noexcept { return loop_.stats().stale; }

    /// Does one thing of those that this kind of process does.
    virtual void work() {}
    /// Destroys a server or a client of its own, and makes another.
    virtual void replace_part() = 0;
    /// Stops taking work, and finishes what it has.
    virtual void drain();
    void shut_down();

    void check_idle() const;
    void check_disconnected() const;

protected:
    process(stage& on, std::string host);

    [[nodiscard]] act::rpc::options rpc_options() const;
    [[nodiscard]] witness watch(const terms& agreed) const { return {stage_, id_, agreed}; }
    /// Counts the ends of its connections, by their cause.
    void count_closes(act::rpc::methods& connections) const;

    stage& stage_;
    act::sim::random_source& random_;
    const process_id id_;
    const std::string host_;
    act::proactor loop_;
    act::rpc::server server_;

private:
    std::optional<act::sim::listener> listener_;
};

} // namespace simulation
