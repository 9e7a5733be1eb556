#include <act/channel/detail/link.hpp>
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

    void reopen() noexcept { draining_ = false; }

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
        auto line = std::make_shared<detail::session_line>(
            loop_, options_.channel, multiplexer::framing::stream, loop_, table_, options_,
            detail::session::side::accepting, connected->remote());
        if (draining_) {
            line->close(errc::shut_down);
        } else if (connections_.size() >= options_.max_connections) {
            line->close(explain(errc::overloaded, "over the limit of connections"));
        } else {
            const std::uint64_t number = adopted_++;
            auto on_released = [weak = weak_from_this(), number] {
                if (const auto self = weak.lock()) {
                    self->connections_.erase(number);
                    self->report_if_drained();
                }
            };
            connections_.try_emplace(
                number, line,
                act::detail::attach(loop_, line, std::move(connected), std::move(on_released)));
        }
    }

    [[nodiscard]] const options& settings() const noexcept { return options_; }
    [[nodiscard]] std::size_t connections() const noexcept { return connections_.size(); }

    void drain(ticket<void> drained)
    {
        const auto keep = shared_from_this();
        draining_ = true;
        listeners_.clear();
        table_->announce_drain();
        waiters_.push_back(std::move(drained));
        waiters_.back().on_cancel([this] { close(); });
        for (const auto& line : lines()) {
            line->codec().drain();
        }
        report_if_drained();
    }

    void close()
    {
        const auto keep = shared_from_this();
        listeners_.clear();
        for (const auto& line : lines()) {
            line->close(errc::shut_down);
        }
    }

private:
    using line_pointer = std::shared_ptr<detail::session_line>;

    /// A copy, since closing one may remove it, or run a hook that closes others.
    [[nodiscard]] std::vector<line_pointer> lines() const
    {
        std::vector<line_pointer> all;
        all.reserve(connections_.size());
        for (const auto& entry : connections_) {
            all.push_back(entry.second.first);
        }
        return all;
    }

    void report_if_drained()
    {
        if (connections_.empty()) {
            for (ticket<void>& waiter : std::exchange(waiters_, {})) {
                std::move(waiter).complete();
            }
        }
    }

    initiator loop_;
    std::shared_ptr<detail::method_table> table_;
    options options_;
    std::list<listener> listeners_;
    /// In the order of their arrival, so that they close in the same order in each run.
    std::map<std::uint64_t, std::pair<line_pointer, act::detail::link>> connections_;
    std::uint64_t adopted_ = 0;
    bool draining_ = false;
    std::vector<ticket<void>> waiters_;
};

server::server(const initiator& loop, const options& chosen)
    : handle_{loop, *this}, state_{std::make_shared<state>(loop, table(), chosen)}
{
}

server::~server()
{
    handle_.reset();
    alive_.reset();
    table()->retired = true;
    state_->close();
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

const options& server::settings() const noexcept
{
    return state_->settings();
}

std::size_t server::connections() const noexcept
{
    return state_->connections();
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
