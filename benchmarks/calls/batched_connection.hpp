#pragma once

#include "calls/frame.hpp"
#include "harness/check.hpp"

#include <asio/post.hpp>
#include <asio/write.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace bench::calls {

/// One write for all the frames of a turn, and as many frames from a read as it brings.
template <class Stream>
class batched_connection {
public:
    using stream = Stream;

    explicit batched_connection(Stream socket) : socket_{std::move(socket)} {}

    void send(std::uint32_t id, std::string_view body)
    {
        append_frame(filling_, id, body);
        if (!std::exchange(flush_due_, true)) {
            asio::post(socket_.get_executor(), [this] { flush(); });
        }
    }

    template <class OnFrame>
    void receive(OnFrame on_frame)
    {
        socket_.async_read_some(reader_.space(),
                                [this, on_frame](std::error_code error, std::size_t count) {
                                    check(error);
                                    // What these frames give rise to leaves at once, without a
                                    // post.
                                    const bool idle = !std::exchange(flush_due_, true);
                                    reader_.commit(count, on_frame);
                                    if (idle) {
                                        flush();
                                    }
                                    receive(on_frame);
                                });
    }

private:
    void flush()
    {
        if (filling_.empty()) {
            flush_due_ = false;
            return;
        }
        writing_.clear();
        writing_.swap(filling_);
        asio::async_write(socket_, asio::buffer(writing_),
                          [this](std::error_code error, std::size_t /*count*/) {
                              check(error);
                              flush();
                          });
    }

    Stream socket_;
    frame_reader reader_;
    std::string filling_;
    std::string writing_;
    bool flush_due_ = false; ///< Some handler that is yet to end will call `flush`.
};

} // namespace bench::calls
