#pragma once

#include <openssl/types.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace act::detail {

/// The keys that seal and verify text. One thread at a time.
class key_ring {
public:
    static constexpr std::size_t min_key_size = 32;
    /// The characters that `seal` adds.
    static constexpr std::size_t mac_size = 32;

    /// Makes `key` the one that seals, and keeps the `keep` newest of the others.
    void add(std::string_view key, std::size_t keep);

    /// Appends the MAC of `text`.
    void seal(std::string& text) const;

    /// Whether `text` ends in the MAC of the rest, under any key.
    [[nodiscard]] bool verifies(std::string_view text) const;

private:
    struct free_context {
        void operator()(EVP_MAC_CTX* context) const noexcept;
    };

    /// Newest first. Each is keyed once, since that costs more than a MAC.
    std::vector<std::unique_ptr<EVP_MAC_CTX, free_context>> keys_;
};

} // namespace act::detail
