#pragma once

#include <act/core/detail/record.hpp>

#include <unordered_map>

namespace act::detail {

/// The caller-owned records in flight, so that a pointer token is looked up and never followed.
/// Records are hashed only when a lookup happens, which most programs never need.
class pointer_index {
public:
    void add(pointer_record& added) noexcept { unindexed_.push_back(added); }

    void remove(pointer_record& removed) noexcept
    {
        removed.list_node<in_flight_tag>::unlink();
        if (removed.indexed) [[unlikely]] {
            unindex(removed);
        }
    }

    [[nodiscard]] pointer_record* find(token token);

    /// Any one record, or null if there is none.
    [[nodiscard]] pointer_record* any() noexcept;

    /// In the order of their starts, which unlike that of their addresses is the same in each run.
    template <class Visit>
    void for_each(Visit visit)
    {
        indexed_.for_each(visit);
        unindexed_.for_each(visit);
    }

    void release_spare_memory();

private:
    void unindex(pointer_record& removed) noexcept;

    list<pointer_record, in_flight_tag> unindexed_;
    list<pointer_record, in_flight_tag> indexed_;
    std::unordered_map<token, pointer_record*> by_token_;
};

} // namespace act::detail
