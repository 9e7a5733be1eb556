#pragma once

#include <act/channel/byte_buffer.hpp>

#include <string_view>

namespace act::grpc::detail {

[[nodiscard]] byte_buffer gzip(std::string_view plain);

/// Appends to `out`. Throws `errc::too_large` as soon as that passes `max_size`, and
/// `errc::malformed` unless the input is whole and has nothing after it.
void gunzip(std::string_view compressed, std::size_t max_size, byte_buffer& out);

} // namespace act::grpc::detail
