#pragma once

#include <act/rpc/detail/encoding/reader.hpp>
#include <act/rpc/detail/method_signature.hpp>
#include <act/rpc/request.hpp>

#include <cstddef>
#include <limits>
#include <type_traits>

namespace act::rpc::detail {

/// Reads the params of one call, and throws what the caller should be told if they do not fit.
class argument_reader {
public:
    static constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

    /// There must be from `least` to `most` arguments.
    argument_reader(const request& call, arena& memory, std::size_t least, std::size_t most)
        : call_{call}, memory_{memory}, in_{call.params.bytes()}
    {
        const head params = in_.step();
        if (params.type != msgpack::type::ARRAY || params.number < least || params.number > most)
            [[unlikely]] {
            throw_wrong_count(least, most);
        }
        sent_ = static_cast<std::size_t>(params.number);
    }

    /// A ticket is left empty: its operation starts only once the arguments have been read.
    template <class Param>
    decltype(auto) next()
    {
        using type = std::remove_cvref_t<Param>;
        if constexpr (request_param<Param>) {
            return (call_);
        } else if constexpr (ticket_param<Param>) {
            return type{};
        } else if constexpr (stream_param<Param>) {
            return type{call_};
        } else {
            ++count_;
            if constexpr (optional_type<type>) {
                if (count_ > sent_) {
                    return type{};
                }
            }
            try {
                return read_as<type>(in_, memory_);
            } catch (const mismatch& wrong) {
                throw_wrong_type(wrong);
            }
        }
    }

private:
    [[noreturn]] void throw_wrong_count(std::size_t least, std::size_t most) const;
    [[noreturn]] void throw_wrong_type(const mismatch& wrong) const;

    const request& call_;
    arena& memory_;
    reader in_;
    std::size_t sent_ = 0;
    std::size_t count_ = 0;
};

} // namespace act::rpc::detail
