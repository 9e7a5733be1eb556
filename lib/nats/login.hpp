#pragma once

#include <act/nats/options.hpp>

#include <string>
#include <string_view>

namespace act::nats::detail {

/// Throws `std::invalid_argument` if the credentials make no sense, and does not quote them.
void check_login(const broker_options& chosen);

/// The JSON of a CONNECT, with the server's `nonce` signed if there is a key. It reads the key file
/// each time, so that the file can be renewed, and throws if that cannot be used.
[[nodiscard]] std::string login_for(const broker_options& chosen, std::string_view nonce);

} // namespace act::nats::detail
