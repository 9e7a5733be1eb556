#include <act/rpc/value_reader.hpp>

#include <istream>
#include <utility>

namespace act::rpc {

value_reader::value_reader(std::istream& input, const options& limits)
    : input_{&input}, scanner_{detail::scanner::bounds::of(limits)}
{
}

std::optional<value_view> value_reader::next()
{
    start_ += std::exchange(size_, 0);
    do {
        const std::string_view unread = std::string_view{buffer_}.substr(start_);
        const frame found = scanner_.scan(unread);
        if (found.what == frame::kind::invalid) {
            refuse(found.fault, found.cause);
        }
        if (found.what == frame::kind::message) {
            size_ = found.size;
            return value_view::trust(unread.substr(0, size_));
        }
    } while (read_more());
    if (!buffer_.empty()) {
        refuse(errc::malformed, "the input ends in the middle of it");
    }
    return std::nullopt;
}

bool value_reader::read_more()
{
    constexpr std::size_t block = std::size_t{64} << 10;
    buffer_.erase(0, start_);
    discarded_ += std::exchange(start_, 0);
    const std::size_t kept = buffer_.size();
    buffer_.resize(kept + block);
    input_->read(&buffer_[kept], block);
    buffer_.resize(kept + static_cast<std::size_t>(input_->gcount()));
    // A stream that was never opened fails too, and must not pass for an empty one.
    if (input_->bad() || (input_->fail() && !input_->eof())) {
        refuse(errc::failed, "the input cannot be read");
    }
    return buffer_.size() != kept;
}

void value_reader::refuse(errc kind, std::string_view cause) const
{
    throw explain(kind, fmt::format("the value at offset {}: {}", offset(), cause));
}

} // namespace act::rpc
