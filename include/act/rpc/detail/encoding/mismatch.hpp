#pragma once

#include <msgpack.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace act::rpc::detail {

/// A value that does not fit its type. Each container that it is thrown through adds to its path.
class mismatch : public msgpack::type_error {
public:
    /// `problem` follows the path, as in "is missing". `range` replaces it if there is no path.
    explicit mismatch(std::string problem, std::string range = {});

    void add_index(std::size_t index);
    void add_field(std::string_view name);
    /// For the value that a map holds under the packed `key`.
    void add_entry(const char* key);
    /// For the key of a map's entry number `index`.
    void add_key(std::size_t index);

    [[nodiscard]] bool has_path() const noexcept { return !path_.empty(); }

    /// Such as "the result: items[3].quantity must be an integer, not a string".
    [[nodiscard]] std::string about(std::string_view subject) const;
    [[nodiscard]] const char* what() const noexcept override { return text_.c_str(); }

private:
    void add(std::string_view step);

    std::string problem_;
    std::string range_;
    std::string path_;
    std::string text_;
};

// Each throws a `mismatch`. `found` is the packed value.

[[noreturn]] void throw_mismatch(const char* found, std::string_view wanted);
[[noreturn]] void throw_wrong_integer(const char* found, std::int64_t least, std::uint64_t most);
[[noreturn]] void throw_wrong_length(const char* found, std::size_t elements);
[[noreturn]] void throw_wrong_bytes(const char* found, std::size_t size, bool may_be_shorter);
[[noreturn]] void throw_refused_by_adaptor(const char* found);
[[noreturn]] void throw_missing();

} // namespace act::rpc::detail
