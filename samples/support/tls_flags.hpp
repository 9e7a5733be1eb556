// The flags that turn TLS on.
#pragma once

#include "support/command_line.hpp"

#include <act/channel/tls.hpp>

namespace sample {

/// `--certificate`, `--key` and `--client-ca`.
class server_tls_flags {
public:
    command_line& add_to(command_line& flags)
    {
        return flags.option("certificate", "PEM file, which turns TLS on", given_.certificate_file)
            .option("key", "PEM file with the certificate's key", given_.key_file)
            .option("client-ca", "PEM file of the authority that must vouch for each client",
                    given_.client_ca_file);
    }

    [[nodiscard]] act::tls load() const
    {
        const bool is_off = given_.certificate_file.empty() && given_.key_file.empty() &&
                            given_.client_ca_file.empty();
        return is_off ? act::tls{} : act::tls::server(given_);
    }

private:
    act::tls::server_settings given_;
};

/// `--tls`, and `--ca`, `--server-name`, `--certificate` and `--key`, which imply it.
class client_tls_flags {
public:
    command_line& add_to(command_line& flags)
    {
        return flags.flag("tls", "Use TLS, which the next four flags imply", is_asked_for_)
            .option("ca", "PEM file of the authority to trust, in place of the system's",
                    given_.ca_file)
            .option("server-name", "The name in the server's certificate, if not its host",
                    given_.server_name)
            .option("certificate", "PEM file to show to the server", given_.certificate_file)
            .option("key", "PEM file with the certificate's key", given_.key_file);
    }

    [[nodiscard]] act::tls load() const
    {
        const bool is_off = !is_asked_for_ && given_.ca_file.empty() &&
                            given_.server_name.empty() && given_.certificate_file.empty() &&
                            given_.key_file.empty();
        return is_off ? act::tls{} : act::tls::client(given_);
    }

private:
    bool is_asked_for_ = false;
    act::tls::client_settings given_;
};

} // namespace sample
