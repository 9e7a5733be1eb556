// A reference as an HTTP cookie. GET /start sets it, and GET /finish takes it back once.

#include "support/serving.hpp"

#include <act/proactor/blocking.hpp>
#include <act/reference/registry.hpp>

#include <httplib.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

struct answer {
    int status = 503;
    std::string body;
    std::string cookie = {};
};

/// The value of the cookie `act`, or nothing.
std::string cookie_of(const httplib::Request& request)
{
    const std::string header = request.get_header_value("Cookie");
    for (std::string_view rest = header; !rest.empty();) {
        rest.remove_prefix(std::min(rest.find_first_not_of("; "), rest.size()));
        const std::string_view pair = rest.substr(0, rest.find(';'));
        if (pair.starts_with("act=")) {
            return std::string{pair.substr(4)};
        }
        rest.remove_prefix(pair.size());
    }
    return {};
}

/// The HTTP library has threads of its own, while a registry belongs to its loop.
httplib::Server::Handler on_loop(const act::initiator& loop,
                                 const std::function<answer(const httplib::Request&)>& page)
{
    return [loop, page](const httplib::Request& request, httplib::Response& response) {
        const auto ask = [&](act::blocking_tag<answer> waiting) {
            loop.async<answer>(std::move(waiting), [&](act::ticket<answer> work) {
                std::move(work).complete(page(request));
            });
        };
        const act::event<answer> done =
            act::call_blocking<answer>(loop, ask, {.timeout = std::chrono::seconds{5}});
        response.status = done.value.status;
        response.set_content((done.error ? done.error.message() : done.value.body) + '\n',
                             "text/plain");
        response.set_header("Cache-Control", "no-store");
        if (!done.value.cookie.empty()) {
            response.set_header("Set-Cookie",
                                "act=" + done.value.cookie + "; Path=/; HttpOnly; SameSite=Lax");
        }
    };
}

act::endpoint bind_http(httplib::Server& http, const act::endpoint& where)
{
    // The library's default would share a port that another server has.
    http.set_socket_options([](int socket) {
        const int on = 1;
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    if (where.port() == 0) {
        if (const int port = http.bind_to_any_port(where.host()); port > 0) {
            return {where.host(), static_cast<std::uint16_t>(port)};
        }
    } else if (http.bind_to_port(where.host(), where.port())) {
        return where;
    }
    throw std::runtime_error{"cannot listen on " + where.to_string()};
}

void run(const act::endpoint& where, std::chrono::milliseconds expiry)
{
    asio::io_context io{1};
    act::proactor loop{io};
    act::registry registry{loop, {.default_expiry = expiry}};
    const act::registration visits =
        registry.add<void>("visits", [](act::reference_event<void> end) {
            fmt::print("visit {}: {}\n", end.cookie, end.error ? end.error.message() : "finished");
        });

    std::uint64_t started = 0;
    httplib::Server http;
    http.set_payload_max_length(0);
    http.Get("/start", on_loop(loop, [&](const httplib::Request& /*request*/) {
                 const act::reference visit = registry.issue("visits", std::to_string(++started));
                 return visit ? answer{200, "started visit " + visit.cookie(), visit.text()}
                              : answer{503, "too many visits"};
             }));
    http.Get("/finish", on_loop(loop, [&](const httplib::Request& request) {
                 const act::error refusal = registry.complete(cookie_of(request));
                 return refusal ? answer{403, refusal.message()} : answer{200, "finished"};
             }));

    const act::endpoint bound = bind_http(http, where);
    const std::future<bool> accepting =
        std::async(std::launch::async, [&] { return http.listen_after_bind(); });
    // A server that is not yet running would ignore `stop`.
    while (!http.is_running() &&
           accepting.wait_for(std::chrono::milliseconds{1}) == std::future_status::timeout) {
    }
    try {
        sample::serve(io, loop, bound, [&](act::ticket<void> drained) {
            http.stop();
            std::move(drained).complete();
        });
    } catch (...) {
        http.stop(); // Or `accepting` would wait for ever.
        throw;
    }
}

} // namespace

int main(int argc, char** argv)
{
    sample::command_line flags{"cookie_server",
                               "GET /start sets the cookie act, and GET /finish takes it once."};
    sample::listen_flags listen;
    std::uint32_t expiry_ms = 600'000;
    return listen.add_to(flags)
        .option("expiry-ms", "How long a cookie lasts", expiry_ms, 1)
        .run(argc, argv, [&] { run(listen.where(), std::chrono::milliseconds{expiry_ms}); });
}
