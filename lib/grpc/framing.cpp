#include "grpc/framing.hpp"

#include "grpc/gzip.hpp"

#include <fmt/format.h>

#include <endian.h>

#include <algorithm>
#include <cstring>

namespace act::grpc::detail {
namespace {

constexpr char array_of_one = '\x91';
constexpr unsigned char bin_32 = 0xc6;
constexpr unsigned char ext_32 = 0xc9;

/// gzip's own head and tail take most of what it could save on less.
constexpr std::size_t smallest_compressed = 256;
/// A buffer of this size is kept for a stream's next message.
constexpr std::size_t kept_capacity = 64 << 10;

void put_length(char* prefix, std::size_t size) noexcept
{
    const std::uint32_t big_endian = htobe32(static_cast<std::uint32_t>(size));
    std::memcpy(prefix + 1, &big_endian, sizeof big_endian);
}

std::size_t size_claimed_by(std::string_view start) noexcept
{
    std::uint32_t big_endian = 0;
    if (start.size() >= prefix_size) {
        std::memcpy(&big_endian, &start[1], sizeof big_endian);
    }
    return prefix_size + be32toh(big_endian);
}

} // namespace

act::error message_too_large(std::size_t limit)
{
    return {errc::too_large, fmt::format("a message is over the limit of {} bytes", limit)};
}

void write_value_head(byte_buffer& out, std::uint32_t size, compression chosen)
{
    rpc::detail::write_marked(out, chosen == compression::unchosen ? bin_32 : ext_32,
                              htobe32(size));
    if (chosen != compression::unchosen) {
        out.push_back(static_cast<char>(chosen));
    }
}

std::optional<message_bytes> read_value(rpc::detail::reader& in) noexcept
{
    const rpc::detail::head found = in.step();
    const std::string_view bytes{in.position() - found.payload, found.payload};
    if (found.type == msgpack::type::BIN) [[likely]] {
        return message_bytes{bytes, compression::unchosen};
    }
    if (found.type == msgpack::type::EXT && (bytes[0] == 0 || bytes[0] == 1)) {
        return message_bytes{bytes.substr(1), static_cast<compression>(bytes[0])};
    }
    return std::nullopt;
}

// Coming in

void incoming_messages::append(std::string_view bytes, spare_buffers& spares)
{
    if (size() == 0) {
        bytes_.resize(0);
        spares.lend_to(bytes_, size_claimed_by(bytes) >= spare_buffers::smallest_large);
        static_cast<void>(bytes_.room(1 + bytes.size()));
        bytes_.resize(start_ = 1);
    } else if (bytes_.capacity() - bytes_.size() < bytes.size()) {
        bytes_.erase_front(std::exchange(start_, 1) - 1);
        // It grows towards the size that is claimed, but only in step with what has come.
        const std::size_t missing = first_size() - std::min(first_size(), size());
        static_cast<void>(bytes_.room(std::max(bytes.size(), std::min(missing, 7 * size()))));
    }
    bytes_.append(bytes);
}

std::size_t incoming_messages::first_size() const noexcept
{
    return size_claimed_by({bytes_.view().begin() + start_, size()});
}

rpc::value_view incoming_messages::take(bool as_arguments, bool is_gzip, std::size_t max_size,
                                        byte_buffer& inflated)
{
    const std::size_t whole = first_size();
    char* const prefix = bytes_.data() + start_;
    start_ += whole;
    if (*prefix == 0) [[likely]] {
        prefix[-1] = array_of_one;
        *prefix = static_cast<char>(bin_32);
        return rpc::value_view::trust({as_arguments ? prefix - 1 : prefix, prefix + whole});
    }
    if (*prefix != 1 || !is_gzip) {
        throw act::explain(errc::malformed,
                           *prefix == 1 ? "a message is compressed, but its call names no encoding"
                                        : "a message has an unknown flag");
    }
    inflated.resize(0);
    inflated.push_back(array_of_one);
    write_value_head(inflated, 0, compression::on);
    const std::size_t head_size = inflated.size();
    gunzip({prefix + prefix_size, whole - prefix_size}, max_size, inflated);
    put_length(inflated.data() + 1, inflated.size() - head_size);
    return rpc::value_view::trust(inflated.view().substr(as_arguments ? 0 : 1));
}

void incoming_messages::trim(spare_buffers& spares) noexcept
{
    if (size() == 0 && capacity() > kept_capacity) {
        clear(spares);
    }
}

void incoming_messages::clear(spare_buffers& spares) noexcept
{
    spares.give(bytes_);
    start_ = 0;
}

// Going out

outgoing_messages::added outgoing_messages::add(rpc::detail::payload content, bool is_arguments,
                                                const rules& limits, spare_buffers& spares)
{
    const std::size_t start = bytes_.size();
    if (start == 0) {
        spares.lend_to(bytes_, spares.was_last_large);
    }
    const bool had_large = capacity() >= spare_buffers::smallest_large;
    try {
        content.write(bytes_);
        if (!had_large && capacity() >= spare_buffers::smallest_large) [[unlikely]] {
            spares.free_one_large();
        }
        spares.was_last_large = bytes_.size() - start >= spare_buffers::smallest_large;
        // The guess was wrong, and a stream could keep the buffer for long.
        if (start == 0 && !spares.was_last_large && capacity() >= spare_buffers::smallest_large)
            [[unlikely]] {
            byte_buffer fitting;
            fitting.append(bytes_.view());
            bytes_.swap(fitting);
            spares.give(fitting);
        }
        return frame_last(start, is_arguments, limits);
    } catch (...) {
        bytes_.resize(start);
        bytes_.trim();
        throw;
    }
}

outgoing_messages::added outgoing_messages::frame_last(std::size_t start, bool is_arguments,
                                                       const rules& limits)
{
    rpc::detail::reader in{bytes_.data() + start};
    const std::uint64_t count = is_arguments ? in.step().number : in.skip_nil() ? 0 : 1;
    if (count == 0) {
        bytes_.resize(start);
        return added::nothing;
    }
    const std::optional<message_bytes> found = count == 1 ? read_value(in) : std::nullopt;
    if (!found) [[unlikely]] {
        throw act::explain(errc::unsupported,
                           "gRPC carries one protobuf message at a time, and this value is none");
    }
    std::size_t size = found->bytes.size();
    if (size > limits.max_size) [[unlikely]] {
        throw system_error{message_too_large(limits.max_size)};
    }
    const bool compresses =
        limits.may_compress && (found->chosen == compression::unchosen
                                    ? limits.prefers_to_compress && size >= smallest_compressed
                                    : found->chosen == compression::on);
    const auto at = static_cast<std::size_t>(found->bytes.data() - bytes_.data());
    if (compresses) {
        const byte_buffer deflated = gzip(found->bytes);
        size = deflated.size();
        bytes_.resize(start);
        static_cast<void>(bytes_.room(prefix_size + size));
        bytes_.resize(start + prefix_size);
        bytes_.append(deflated.view());
    } else if (start == 0 && at >= prefix_size) {
        start = sent_ = at - prefix_size;
        first_ = first_ ? std::optional{start} : std::nullopt;
    } else if (at != start + prefix_size) {
        static_cast<void>(bytes_.room(prefix_size));
        std::memmove(bytes_.data() + start + prefix_size, bytes_.data() + at, size);
        bytes_.resize(start + prefix_size + size);
    }
    bytes_.data()[start] = compresses ? 1 : 0;
    put_length(bytes_.data() + start, size);
    return compresses ? added::compressed : added::plain;
}

bool outgoing_messages::rewind() noexcept
{
    sent_ = first_.value_or(sent_);
    return first_.has_value();
}

void outgoing_messages::trim(spare_buffers& spares) noexcept
{
    if (sent_ >= unsent().size() && (sent_ >= kept_capacity || capacity() > 4 * kept_capacity) &&
        sent_ != 0) {
        bytes_.erase_front(std::exchange(sent_, 0));
        first_.reset();
        if (bytes_.empty() && capacity() > 4 * kept_capacity) {
            spares.give(bytes_);
        }
    }
}

void outgoing_messages::clear(spare_buffers& spares) noexcept
{
    spares.give(bytes_);
    sent_ = 0;
    first_.reset();
}

} // namespace act::grpc::detail
