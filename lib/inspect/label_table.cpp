#include "inspect/label_table.hpp"

namespace act::detail {

void label_table::add(const observation& seen, errc outcome, clock::duration latency)
{
    key_.clear();
    seen.name.append_to(key_);
    auto row = rows_.find(key_);
    if (row == rows_.end()) {
        if (!take_room(seen, outcome)) {
            key_.assign(seen.name.literal().text()).append("(other)");
        }
        row = rows_.try_emplace(key_).first;
    }
    row->second.add(outcome, latency);
}

// A name that a peer chose gets a row only once a call to it has succeeded. Such rows have their
// own limit, so a peer cannot crowd out the program's names.
bool label_table::take_room(const observation& seen, errc outcome) noexcept
{
    if (seen.name.text().empty() || seen.has_fixed_name) {
        return true; // A program has only so many literals and methods.
    }
    const bool is_real = seen.own.foreign ? outcome == errc{} : outcome != errc::unknown_method;
    std::size_t& room = seen.own.foreign ? foreign_room_ : own_room_;
    if (!is_real || room == 0) {
        return false;
    }
    --room;
    return true;
}

} // namespace act::detail
