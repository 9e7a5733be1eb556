#pragma once

#include <act/core/token.hpp>

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace act::rpc::detail {

/// The calls being served for a peer that can cancel them, by their ids.
///
/// A peer that counts its ids fills a ring in order, which is kind to the cache. An id whose place
/// is taken goes to a salted hash table, so that no choice of ids makes this slow.
class cancellable_calls {
public:
    explicit cancellable_calls(std::uint64_t salt) : displaced_{0, salted_hash{salt}} {}

    [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

    /// The operation that stands for the call `id`, or the null token.
    [[nodiscard]] token find(std::uint64_t id) noexcept
    {
        const entry* const found = entry_of(id);
        return found != nullptr ? found->token : token{};
    }

    /// Does nothing if `id` is in use.
    void add(std::uint64_t id, token serving);
    /// Does nothing unless `id` stands for `ended`.
    void remove(std::uint64_t id, token ended) noexcept;
    void clear() noexcept;

    [[nodiscard]] std::vector<token> tokens() const;

private:
    struct entry {
        std::uint64_t id = 0;
        /// Null in a free place.
        act::token token;
    };

    struct salted_hash {
        std::uint64_t salt;
        std::size_t operator()(std::uint64_t id) const noexcept
        {
            return (id ^ salt) * (salt | 1U);
        }
    };

    [[nodiscard]] entry& place_of(std::uint64_t id) noexcept { return ring_[id & place_mask_]; }
    [[nodiscard]] entry* entry_of(std::uint64_t id) noexcept;
    void grow();

    std::vector<entry> ring_;
    std::uint64_t place_mask_ = 0;
    std::size_t size_ = 0;
    std::unordered_map<std::uint64_t, entry, salted_hash> displaced_;
};

} // namespace act::rpc::detail
