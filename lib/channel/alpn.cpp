#include "alpn.hpp"

#include <new>
#include <stdexcept>

namespace act::detail {
namespace {

int alpn_index() noexcept
{
    static const int index = SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
    return index;
}

const unsigned char* as_list(const std::string& names) noexcept
{
    return reinterpret_cast<const unsigned char*>(names.data());
}

int select_protocol(SSL* session, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offered, unsigned offered_size, void* /*unused*/)
{
    const auto* const own = static_cast<const std::string*>(SSL_get_ex_data(session, alpn_index()));
    if (own == nullptr) {
        return SSL_TLSEXT_ERR_NOACK;
    }
    unsigned char* found = nullptr;
    const int outcome =
        SSL_select_next_proto(&found, chosen_size, as_list(*own),
                              static_cast<unsigned>(own->size()), offered, offered_size);
    *chosen = found;
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

} // namespace

void answer_alpn(SSL_CTX* context) noexcept
{
    SSL_CTX_set_alpn_select_cb(context, &select_protocol, nullptr);
}

void use_alpn(SSL* session, const std::string& name, std::string& kept)
{
    if (name.size() > 255) {
        throw std::invalid_argument{"a protocol's name for ALPN has at most 255 bytes"};
    }
    kept = static_cast<char>(name.size()) + name;
    if (SSL_set_ex_data(session, alpn_index(), &kept) != 1 ||
        SSL_set_alpn_protos(session, as_list(kept), static_cast<unsigned>(kept.size())) != 0) {
        throw std::bad_alloc{};
    }
}

} // namespace act::detail
