#pragma once

#include <string>
#include <vector>

namespace act {

/// Who a peer is, by the certificate that TLS has verified. Text is UTF-8.
struct certificate {
    /// The whole name, as RFC 2253 writes it: `CN=orders,O=Shop`.
    std::string subject;
    /// The most specific one in the subject. Empty if there is none.
    std::string common_name;
    /// Of its subject alternative names. A SPIFFE id is one of the `uris`.
    std::vector<std::string> dns_names;
    std::vector<std::string> uris;
    /// The certificate itself, for anything else.
    std::string der;
};

} // namespace act
