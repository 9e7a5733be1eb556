#include "nats/letter.hpp"

#include <act/core/detail/prefetch.hpp>

namespace act::nats::detail {

void letter_batch::push(const letter& added)
{
    const std::string_view headers = added.headers.packed();
    const std::size_t size =
        added.subject.size() + added.reply.size() + headers.size() + added.data.size() + 4;
    auto store = [at = bytes_.room(size).data()](std::string_view part) mutable {
        at += part.copy(at, part.size());
        *at++ = '\0';
        return static_cast<std::uint32_t>(part.size());
    };
    // By member: a copy from the stack would wait for these lines, which the other thread last had.
    entry& stored = entries_.emplace_back();
    stored.offset = bytes_.size();
    stored.time = added.time;
    stored.number = added.number;
    stored.subject_size = store(added.subject);
    stored.reply_size = store(added.reply);
    stored.headers_size = store(headers);
    stored.data_size = store(added.data);
    stored.what = added.what;
    stored.cause = added.cause;
    bytes_.resize(bytes_.size() + size);
    constexpr std::size_t ahead = 256;
    const auto end = reinterpret_cast<std::uintptr_t>(bytes_.data()) + bytes_.size();
    act::detail::prefetch(end + ahead);
    act::detail::prefetch(end + ahead + 64);
    act::detail::prefetch(reinterpret_cast<std::uintptr_t>(&stored) + ahead);
}

void letter_batch::pop() noexcept
{
    bytes_.resize(entries_.back().offset);
    entries_.pop_back();
}

letter letter_batch::operator[](std::size_t index) const noexcept
{
    const entry& stored = entries_[index];
    auto next = [at = &bytes_.view()[stored.offset]](std::size_t size) mutable {
        return std::string_view{std::exchange(at, at + size + 1), size};
    };
    return {stored.what,
            stored.cause,
            next(stored.subject_size),
            next(stored.reply_size),
            header_list{next(stored.headers_size)},
            next(stored.data_size),
            stored.time,
            stored.number};
}

void letter_batch::clear() noexcept
{
    constexpr std::size_t much = std::size_t{4} << 20;
    bytes_.resize(0);
    entries_.clear();
    if (bytes_.capacity() + (entries_.capacity() * sizeof(entry)) > much) {
        letter_batch{}.swap(*this);
    }
}

} // namespace act::nats::detail
