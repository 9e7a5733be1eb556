#pragma once

#include "name_lookup.hpp"
#include "sockets.hpp"

#include <act/core/alarm.hpp>
#include <act/core/detail/process_epoch.hpp>

#include <deque>
#include <optional>

namespace act::detail {

/// Resolves an endpoint and tries its addresses in turn, within the connect timeout.
class connect_attempt : public std::enable_shared_from_this<connect_attempt> {
public:
    /// Gets a transport, or null and the reason. It is called inside a turn.
    using callback = unique_function<void(std::unique_ptr<transport>, act::error)>;

    /// A datagram socket connects to any address, and learns only later that nobody is there. So it
    /// moves on by one address for each of the `earlier_failures`.
    connect_attempt(const initiator& loop, endpoint remote, std::shared_ptr<multiplexer> mux,
                    std::size_t earlier_failures, callback done);

    void start();

    /// The callback is then not called.
    void abort() noexcept;
    /// The same in the child of a `fork`, once it has an epoll set of its own.
    void leave_to_parent() noexcept;

private:
    template <class Step>
    auto in_turn(Step step);

    void try_connector();
    void try_sockets();
    void try_next_address();
    void on_refused(act::error cause);
    void on_connected();
    void on_timeout();
    void fail(act::error cause);
    void finish(std::unique_ptr<transport> connected, act::error error);

    initiator loop_;
    endpoint remote_;
    std::shared_ptr<multiplexer> mux_;
    std::size_t earlier_failures_;
    callback done_;
    time_point deadline_;
    std::deque<socket_address> addresses_;
    std::optional<name_lookup> lookup_;
    stream_socket socket_;
    alarm timeout_;
    alarm loop_closing_;
    process_epoch epoch_;
};

} // namespace act::detail
