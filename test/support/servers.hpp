// Other people's servers, each on a loopback port of its own for as long as its object lives.
#pragma once

#include "child_process.hpp"
#include "system.hpp"

#include <act/asio.hpp>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <fmt/format.h>

#include <csignal>
#include <fstream>
#include <stdexcept>
#include <thread>

namespace act::test {

class loopback_server {
public:
    /// Adds `port_flag` and a free port to `command`, and returns once the server accepts there.
    loopback_server(std::vector<std::string> command, const std::string& port_flag)
        : process_{with_port(command, port_flag)}
    {
        const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds{20};
        while (!accepts()) {
            if (std::chrono::steady_clock::now() > give_up) {
                process_.signal(SIGKILL);
                const process_result ended = process_.wait();
                throw std::runtime_error{
                    fmt::format("{} did not start: {}{}", command.front(), ended.out, ended.err)};
            }
            std::this_thread::sleep_for(std::chrono::milliseconds{2});
        }
    }

    [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
    [[nodiscard]] std::string address() const { return fmt::format("127.0.0.1:{}", port_); }
    [[nodiscard]] child_process& process() noexcept { return process_; }

private:
    [[nodiscard]] std::vector<std::string> with_port(std::vector<std::string> command,
                                                     const std::string& flag) const
    {
        command.insert(command.end(), {flag, std::to_string(port_)});
        return command;
    }

    [[nodiscard]] bool accepts() const
    {
        asio::io_context io;
        act::asio_error_code error;
        asio::ip::tcp::socket{io}.connect({asio::ip::address_v4::loopback(), port_}, error);
        return !error;
    }

    std::uint16_t port_ = free_port();
    child_process process_;
};

/// The user is needed when run as root, and ignored otherwise.
inline loopback_server start_memcached()
{
    return {{"memcached", "--listen=127.0.0.1", "--udp-port=0", "--threads=1", "--user=root"},
            "-p"};
}

inline loopback_server start_redis(const temporary_folder& home, const std::string& password = {})
{
    return {{"redis-server", "--bind", "127.0.0.1", "--save", "", "--dir", home.path(),
             "--requirepass", password},
            "--port"};
}

inline std::string numbered_host(int number)
{
    return fmt::format("host{}.test", number);
}

inline std::string numbered_address(int number)
{
    return fmt::format("10.0.{}.{}", number / 256, number % 256);
}

/// Knows 1,000 numbered hosts, `six.test` at fd00::6, `alias.test` for host 7, and `many.test` with
/// 100 addresses, which do not fit a datagram. It has no upstream server: other names under `test`
/// do not exist, and all the rest are refused.
inline loopback_server start_dnsmasq(const temporary_folder& home)
{
    const std::string hosts = home.path() / "hosts";
    {
        std::ofstream file{hosts};
        file << "fd00::6 six.test\n";
        for (int number = 0; number < 1000; ++number) {
            file << numbered_address(number) << ' ' << numbered_host(number) << '\n';
            if (number < 100) {
                file << "10.1.0." << number << " many.test\n";
            }
        }
    }
    const char* const off_path = "/usr/sbin/dnsmasq"; // Only root's PATH has that folder.
    return {{std::filesystem::exists(off_path) ? off_path : "dnsmasq", "--no-daemon",
             "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--bind-interfaces",
             "--listen-address=127.0.0.1", "--local=/test/", "--addn-hosts=" + hosts,
             "--cname=alias.test,host7.test"},
            "-p"};
}

} // namespace act::test
