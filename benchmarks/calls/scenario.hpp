#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace bench::calls {

/// Of every call.
inline constexpr std::chrono::seconds deadline{30};

enum class content : std::uint8_t {
    small,   ///< 48 bytes, which the caller takes in an array.
    bytes,   ///< A string of `size` bytes.
    nested,  ///< A struct that holds `size` structs.
    numbers, ///< A struct that holds a map of vectors, with `size` integers in all.
};

enum class wire : std::uint8_t { tcp, local, tls };

/// How the server answers. Hand-written servers tell only `shuffled` from the rest.
enum class method : std::uint8_t { at_once, ticket, coroutine, shuffled };

/// What act's calls have beside their arguments. The peers have nothing of the kind.
enum class extra : std::uint8_t {
    none,
    metadata,     ///< Two short keys.
    interceptors, ///< A plain one at each end, which adds a hook for the outcome.
};

/// An echo service, and how it is reached. Each sweep varies one or two of these.
struct scenario {
    /// Over all the connections.
    std::size_t in_flight = 1;
    std::size_t connections = 1;
    /// Between the client and the server. They all share the server's thread.
    std::size_t gateways = 0;
    calls::content content = content::small;
    std::size_t size = 0;
    calls::wire wire = wire::tcp;
    calls::method method = method::at_once;
    calls::extra extra = extra::none;
    /// Each side runs on a strand of its `io_context`.
    bool strand = false;
    /// Each side gives up its core to have the least latency.
    bool polling = false;
};

} // namespace bench::calls
