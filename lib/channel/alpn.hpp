// How the two ends of a TLS handshake agree on a protocol (RFC 7301).
#pragma once

#include <openssl/ssl.h>

#include <string>

namespace act::detail {

/// Has each of a server's sessions answer by what it was given in `use_alpn`.
void answer_alpn(SSL_CTX* context) noexcept;

/// Has `session` offer or accept only `name`. `kept` must stay in place until the handshake ends.
void use_alpn(SSL* session, const std::string& name, std::string& kept);

} // namespace act::detail
