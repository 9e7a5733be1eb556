#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace bench {

/// Owns a file descriptor.
class descriptor {
public:
    /// Throws the error in `errno` if `number` is negative.
    explicit descriptor(int number);
    descriptor(descriptor&& other) noexcept : number_{other.release()} {}
    descriptor& operator=(descriptor&&) = delete;
    ~descriptor();

    [[nodiscard]] int get() const { return number_; }
    [[nodiscard]] int release() { return std::exchange(number_, -1); }

private:
    int number_;
};

/// Each client is connected to the server at the same index.
struct socket_pairs {
    std::vector<descriptor> clients;
    std::vector<descriptor> servers;
};

/// Blocking TCP sockets on loopback, with Nagle's algorithm off, for any library to adopt.
socket_pairs connect_pairs(std::size_t count);

} // namespace bench
