#pragma once

#include <act/channel/certificate.hpp>

#include <openssl/ssl.h>

#include <optional>

namespace act::detail {

/// Empty unless the peer of `session` has shown a certificate that passed verification.
[[nodiscard]] std::optional<certificate> verified_certificate(const SSL* session);

} // namespace act::detail
