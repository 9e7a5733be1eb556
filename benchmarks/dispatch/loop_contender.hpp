#pragma once

#include <asio/io_context.hpp>

namespace bench::dispatch {

/// The base of every contender that dispatches from a default `io_context`.
class loop_contender {
public:
    asio::io_context& context() { return io_; }

    void run()
    {
        io_.restart();
        io_.run();
    }

private:
    asio::io_context io_;
};

} // namespace bench::dispatch
