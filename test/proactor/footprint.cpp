#include "support/fixture.hpp"

#include <asio/strand.hpp>

#include <array>
#include <deque>

#include <malloc.h>

// A sanitizer has its own heap, which `mallinfo2` does not see.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace act::test {

TEST_CASE("a proactor with one pending operation takes under 10 kB")
{
    struct connection {
        explicit connection(asio::io_context& io)
            : loop{asio::make_strand(io)},
              work{loop.start<int>([ballast = std::array<char, 100>{}](
                                       const event<int>& /*done*/) { static_cast<void>(ballast); },
                                   {.timeout = std::chrono::hours{1}})}
        {
        }

        proactor loop;
        ticket<int> work;
    };

    asio::io_context io;
    std::deque<connection> connections;
    const std::size_t before = ::mallinfo2().uordblks;
    while (connections.size() < 1000) {
        connections.emplace_back(io);
    }
    io.poll();
    const std::size_t each = (::mallinfo2().uordblks - before) / connections.size();
    CHECK(each > 1000);
    CHECK(each < 10'000);
}

} // namespace act::test

#endif
