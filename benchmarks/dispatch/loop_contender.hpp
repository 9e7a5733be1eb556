#pragma once

#include <asio/io_context.hpp>

namespace bench::dispatch {

/// The base of every contender that dispatches from a default `io_context`.
class loop_contender {
public:
    /// Runs what a service does when Asio calls it back.
    static void as_service(const auto& work) { work(); }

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
