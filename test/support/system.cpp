#include "support/system.hpp"

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>

#include <cerrno>
#include <cstdlib>
#include <iterator>
#include <string>
#include <system_error>

namespace act::test {

std::size_t open_descriptors()
{
    const auto listed = std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
    return static_cast<std::size_t>(listed) - 1; // The listing itself held one.
}

std::uint16_t free_port()
{
    asio::io_context io;
    asio::ip::tcp::acceptor acceptor{io, {asio::ip::address_v4::loopback(), 0}};
    // The side that closes first leaves its port in TIME_WAIT.
    asio::ip::tcp::socket client{io};
    client.connect(acceptor.local_endpoint());
    acceptor.accept().close();
    return acceptor.local_endpoint().port();
}

temporary_folder::temporary_folder()
{
    std::string name = std::filesystem::temp_directory_path() / "act-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
        throw std::system_error{errno, std::generic_category(), "cannot create " + name};
    }
    path_ = name;
}

temporary_folder::~temporary_folder()
{
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

} // namespace act::test
