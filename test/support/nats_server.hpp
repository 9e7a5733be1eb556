// NATS servers on loopback, alone and as a cluster.
#pragma once

#include "servers.hpp"

#include <deque>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace act::test {

class nats_server {
public:
    /// `configuration` is the text of its configuration file.
    explicit nats_server(const std::string& configuration = "")
        : server_{command(configuration), "-p"}
    {
    }

    [[nodiscard]] std::string address() const { return server_.address(); }
    [[nodiscard]] std::string url() const { return "nats://" + address(); }

    void pause() { server_.process().stop(); }
    void resume() { server_.process().signal(SIGCONT); }

    void kill()
    {
        server_.process().signal(SIGKILL);
        server_.process().wait();
    }

    /// Tells its clients to go elsewhere, closes those that are left after a while, and ends.
    void enter_lame_duck_mode() { server_.process().signal(SIGUSR2); }
    [[nodiscard]] bool has_ended() { return server_.process().has_ended(); }

    /// After `kill`: another server on the same port, which may take a moment to listen.
    [[nodiscard]] child_process successor() const
    {
        return child_process{{program(), "-c", file(), "-p", std::to_string(server_.port())}};
    }

private:
    [[nodiscard]] static std::string program()
    {
        const char* const off_path = "/usr/sbin/nats-server"; // Only root's PATH has that folder.
        return std::filesystem::exists(off_path) ? off_path : "nats-server";
    }

    [[nodiscard]] std::string file() const { return home_.path() / "nats.conf"; }

    [[nodiscard]] std::vector<std::string> command(const std::string& configuration) const
    {
        std::ofstream{file()} << "host: 127.0.0.1\n" << configuration << '\n';
        return {program(), "-c", file()};
    }

    temporary_folder home_;
    loopback_server server_;
};

/// Three nodes. They may still be finding each other when this is made.
class nats_cluster {
public:
    nats_cluster()
    {
        // Each names only the first. Two routes between a pair would lose messages as one closes.
        std::string seed;
        for (int node = 0; node < 3; ++node) {
            const std::string address = fmt::format("127.0.0.1:{}", free_port());
            nodes_.emplace_back(fmt::format("lame_duck_grace_period: 3s\n"
                                            "cluster {{name: test, listen: \"{}\", routes: [{}]}}",
                                            address, seed));
            seed = node == 0 ? fmt::format("\"nats://{}\"", address) : seed;
        }
    }

    [[nodiscard]] nats_server& operator[](std::size_t node) { return nodes_[node]; }

private:
    std::deque<nats_server> nodes_;
};

} // namespace act::test
