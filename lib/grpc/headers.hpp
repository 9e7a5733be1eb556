// The text of gRPC's headers.
#pragma once

#include <act/core/timeout.hpp>
#include <act/rpc/metadata.hpp>

#include <nghttp2/nghttp2.h>

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace act::grpc::detail {

inline constexpr std::string_view grpc_content_type = "application/grpc";

/// The headers of one frame, until nghttp2 has taken them.
class header_list {
public:
    void clear() noexcept;

    /// Both must be literals.
    void add_literal(std::string_view name, std::string_view value);
    /// Both must last until the list has been submitted.
    void add_view(std::string_view name, std::string_view value);
    void add(std::string_view name, std::string value);
    /// Leaves out the keys that mean something to HTTP. `sent` may be null, and must last too.
    void add(const rpc::metadata* sent);

    [[nodiscard]] const nghttp2_nv* data() const noexcept { return fields_.data(); }
    [[nodiscard]] std::size_t size() const noexcept { return fields_.size(); }

private:
    std::vector<nghttp2_nv> fields_;
    /// Made for the first value that is kept here.
    std::optional<std::deque<std::string>> values_;
};

/// Adds a header that is neither HTTP's nor gRPC's own.
void read_metadata(std::string_view name, std::string_view value, rpc::metadata::builder& into);

/// Rounded up to three digits, so that many calls have the same text, which HPACK then indexes.
[[nodiscard]] std::string timeout_text(clock::duration left);
[[nodiscard]] std::optional<timeout> read_timeout(std::string_view text) noexcept;

[[nodiscard]] std::string percent_encode(std::string_view text);

/// With no padding.
[[nodiscard]] std::string to_base64(std::string_view bytes);
/// With or without padding.
[[nodiscard]] std::optional<std::string> from_base64(std::string_view text);

[[nodiscard]] bool is_grpc_content_type(std::string_view type) noexcept;
[[nodiscard]] std::optional<std::uint32_t> read_decimal(std::string_view digits) noexcept;

} // namespace act::grpc::detail
