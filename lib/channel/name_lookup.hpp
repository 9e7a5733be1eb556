#pragma once

#include <act/asio.hpp>
#include <act/core/detail/unique_function.hpp>
#include <act/core/error.hpp>

#include ACT_ASIO_HEADER(any_io_executor.hpp)
#include ACT_ASIO_HEADER(ip/address.hpp)

#include <memory>
#include <string>
#include <vector>

namespace act::detail {

/// At least one address of a host, or an error.
struct lookup_result {
    std::vector<asio::ip::address> addresses;
    act::error error;
};

/// Asks the system, and blocks for as long as that takes.
[[nodiscard]] lookup_result look_up(const std::string& host);

/// Asks the system on another thread. Nothing can interrupt `getaddrinfo`, so each name has a
/// thread of its own, and nobody waits for one that is stuck.
class name_lookup {
public:
    using callback = unique_function<void(const lookup_result&)>;

    /// Posts `done` to `executor`, and keeps its `run()` going until then.
    name_lookup(const asio::any_io_executor& executor, std::string host, callback done);
    name_lookup(const name_lookup&) = delete;
    name_lookup& operator=(const name_lookup&) = delete;

    /// Destroys the callback, unless it has been posted.
    ~name_lookup();

private:
    class table;
    class service;

    std::shared_ptr<table> table_;
    std::string host_;
};

} // namespace act::detail
