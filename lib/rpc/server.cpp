#include "rpc/admission/server_load.hpp"
#include "rpc/msgpack_rpc/session.hpp"

#include <act/channel/detail/link.hpp>
#include <act/core/detail/drain_gate.hpp>
#include <act/rpc/server.hpp>

#include <list>
#include <map>
#include <vector>

namespace act::rpc {

class server::state : public std::enable_shared_from_this<state> {
public:
    state(const initiator& loop, std::shared_ptr<detail::method_table> table, options chosen)
        : loop_{loop}, table_{std::move(table)}, options_{std::move(chosen)}
    {
    }

    void reopen() noexcept
    {
        gate_.reopen();
        table_->load->reopen();
    }

    endpoint listen(const endpoint& local)
    {
        reopen();
        return listeners_
            .emplace_back(loop_, local, [this](stream_socket socket) { adopt(std::move(socket)); })
            .local();
    }

    void adopt(stream_socket accepted)
    {
        adopt(server_transport(std::move(accepted), options_.channel));
    }

    void adopt(std::unique_ptr<transport> connected)
    {
        const detail::unattached_protocol made = protocol_for(connected->remote());
        adopt(made.peer, [&](act::detail::unique_function<void()> on_released) {
            return act::detail::attach(loop_, made.line, std::move(connected),
                                       std::move(on_released));
        });
    }

    void adopt(std::shared_ptr<detail::protocol> peer, detail::protocol_starter start)
    {
        if (gate_.is_closed()) {
            peer->close(errc::shut_down);
        } else if (connections_.size() >= options_.max_connections) {
            peer->close(explain(errc::overloaded, "over the limit of connections"));
        } else {
            const std::uint64_t number = adopted_++;
            auto on_released = [weak = weak_from_this(), number] {
                if (const auto self = weak.lock()) {
                    self->connections_.erase(number);
                    self->report_if_drained();
                }
            };
            connections_.try_emplace(number, std::move(peer), start(std::move(on_released)));
        }
    }

    [[nodiscard]] const options& settings() const noexcept { return options_; }
    [[nodiscard]] std::size_t connections() const noexcept { return connections_.size(); }

    void drain(ticket<void> drained)
    {
        const auto keep = shared_from_this();
        listeners_.clear();
        gate_.close(std::move(drained), [this] { close(); });
        for (const auto& peer : peers()) {
            peer->drain();
        }
        report_if_drained();
    }

    void close()
    {
        const auto keep = shared_from_this();
        listeners_.clear();
        for (const auto& peer : peers()) {
            peer->close(errc::shut_down);
        }
    }

private:
    [[nodiscard]] detail::unattached_protocol protocol_for(const endpoint& remote) const
    {
        if (options_.acceptor) {
            return options_.acceptor(loop_, remote, table_, options_);
        }
        const auto mux =
            detail::make_session(loop_, table_, options_, detail::session::side::accepting, remote);
        return {mux->codec().share(), mux};
    }

    /// A copy, since closing one may remove it, or run a hook that closes others.
    [[nodiscard]] std::vector<std::shared_ptr<detail::protocol>> peers() const
    {
        std::vector<std::shared_ptr<detail::protocol>> all;
        all.reserve(connections_.size());
        for (const auto& entry : connections_) {
            all.push_back(entry.second.peer);
        }
        return all;
    }

    void report_if_drained()
    {
        table_->load->note_activity();
        if (connections_.empty()) {
            if (gate_.is_closed()) {
                table_->load->settle();
            }
            gate_.notify_idle();
        }
    }

    initiator loop_;
    std::shared_ptr<detail::method_table> table_;
    options options_;
    std::list<listener> listeners_;
    /// In the order of their arrival, so that they close in the same order in each run.
    std::map<std::uint64_t, detail::owned_protocol> connections_;
    std::uint64_t adopted_ = 0;
    act::detail::drain_gate gate_;
};

server::server(const initiator& loop, const options& chosen)
    : handle_{loop, *this}, state_{std::make_shared<state>(loop, table(), chosen)}
{
    table()->budget = std::make_shared<act::detail::memory_budget>(chosen.max_memory);
    table()->load =
        std::make_shared<detail::server_load>(loop, chosen.max_concurrent, table()->budget);
}

server::~server()
{
    handle_.reset();
    alive_.reset();
    table()->on_owner_destroyed();
    state_->close();
    table()->load->settle();
}

endpoint server::listen(const endpoint& local)
{
    return state_->listen(local);
}

void server::adopt(stream_socket accepted)
{
    state_->adopt(std::move(accepted));
}

void server::adopt(std::unique_ptr<transport> connected)
{
    state_->adopt(std::move(connected));
}

void server::adopt(std::shared_ptr<detail::protocol> peer, detail::protocol_starter start)
{
    state_->adopt(std::move(peer), std::move(start));
}

const options& server::settings() const noexcept
{
    return state_->settings();
}

std::size_t server::connections() const noexcept
{
    return state_->connections();
}

std::size_t server::bytes_in_use() const noexcept
{
    table()->load->collect_returned(std::numeric_limits<std::size_t>::max());
    return table()->budget->used();
}

void server::reopen()
{
    state_->reopen();
}

void server::drain(ticket<void> drained)
{
    drained.default_label("drain");
    state_->drain(std::move(drained));
}

} // namespace act::rpc
