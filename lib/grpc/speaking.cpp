#include "grpc/requester.hpp"
#include "grpc/server_connection.hpp"

#include <act/grpc/speaking.hpp>

#include <stdexcept>

namespace act::grpc {

rpc::options speaking(rpc::options chosen, const options& own)
{
    const auto* const authority = reinterpret_cast<const std::uint8_t*>(own.authority.data());
    if (nghttp2_check_authority(authority, own.authority.size()) == 0) {
        throw std::invalid_argument{"an authority is a host, and perhaps a port"};
    }
    if (own.max_streams == 0) {
        throw std::invalid_argument{"max_streams must be at least 1"};
    }
    chosen.channel.alpn = "h2";
    chosen.opener = [own, other = chosen.opener](const initiator& loop, const endpoint& remote,
                                                 const auto& methods, const rpc::options& limits) {
        if (remote.over() == endpoint::protocol::named) {
            return other ? other(loop, remote, methods, limits) : rpc::detail::owned_protocol{};
        }
        const auto made = std::make_shared<detail::requester>(loop, remote, methods, limits, own);
        made->dial();
        return rpc::detail::owned_protocol{made};
    };
    chosen.acceptor = [own](const initiator& loop, const endpoint& remote, const auto& methods,
                            const rpc::options& limits) {
        const auto line = std::make_shared<coded_multiplexer<detail::server_connection>>(
            loop, detail::http2_connection::for_line(limits.channel), multiplexer::framing::stream,
            loop, remote, methods, limits, own);
        line->set_budget(methods->budget);
        return rpc::detail::unattached_protocol{line->codec().share(), line};
    };
    return chosen;
}

void send_initial_metadata(const rpc::request& call, const rpc::metadata& initial)
{
    auto* const over = dynamic_cast<detail::server_connection*>(call.source);
    if (over == nullptr || !call.id || !over->send_headers(*call.id, initial)) {
        for (const auto& [key, value] : initial) {
            call.set_reply_metadata(key, value);
        }
    }
}

} // namespace act::grpc
