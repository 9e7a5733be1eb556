#pragma once

#include "support/catch.hpp"
#include "support/child_process.hpp"

#include <string>
#include <vector>

namespace act::test {

/// The command that runs the sample `name`.
inline std::vector<std::string> sample_command(const std::string& name,
                                               std::vector<std::string> flags = {})
{
    flags.insert(flags.begin(), ACT_SAMPLES_DIR "/" + name);
    return flags;
}

/// A sample server that has said where it listens.
class server_process : public child_process {
public:
    explicit server_process(const std::string& name, const std::vector<std::string>& flags = {})
        : child_process{sample_command(name, flags)}
    {
        const std::string line = read_line();
        REQUIRE(line.starts_with("listening on 127.0.0.1:"));
        address_ = line.substr(line.rfind(' ') + 1);
    }

    [[nodiscard]] const std::string& address() const noexcept { return address_; }
    [[nodiscard]] std::string port() const { return address_.substr(address_.find(':') + 1); }

private:
    std::string address_;
};

} // namespace act::test
