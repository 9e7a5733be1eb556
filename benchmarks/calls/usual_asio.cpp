// What most Asio programs do: one frame for each write, and for each frame a read of its header and
// then one of its body.

#include "calls/contenders.hpp"
#include "calls/frame.hpp"
#include "calls/framed_ends.hpp"
#include "harness/check.hpp"

#include <asio/read.hpp>
#include <asio/write.hpp>

#include <deque>
#include <string>

namespace bench::calls {
namespace {

class queued_connection {
public:
    using stream = plain_stream;

    explicit queued_connection(stream socket) : socket_{std::move(socket)} {}

    void send(std::uint32_t id, std::string_view body)
    {
        outbox_.push_back(make_frame(id, body));
        if (outbox_.size() == 1) {
            write_front();
        }
    }

    template <class OnFrame>
    void receive(OnFrame on_frame)
    {
        asio::async_read(socket_, asio::buffer(&header_, sizeof header_),
                         [this, on_frame](std::error_code error, std::size_t /*count*/) {
                             check(error);
                             check_length(header_);
                             receive_body(on_frame);
                         });
    }

private:
    template <class OnFrame>
    void receive_body(OnFrame on_frame)
    {
        body_.resize(header_.length);
        asio::async_read(socket_, asio::buffer(body_),
                         [this, on_frame](std::error_code error, std::size_t /*count*/) {
                             check(error);
                             on_frame(header_.id, body_);
                             receive(on_frame);
                         });
    }

    void write_front()
    {
        asio::async_write(socket_, asio::buffer(outbox_.front()),
                          [this](std::error_code error, std::size_t /*count*/) {
                              check(error);
                              outbox_.pop_front();
                              if (!outbox_.empty()) {
                                  write_front();
                              }
                          });
    }

    stream socket_;
    std::deque<std::string> outbox_;
    frame_header header_{};
    std::string body_;
};

} // namespace

void usual_asio(const scenario& setup, demand& calls)
{
    framed_ends<queued_connection>{setup}.call_back(calls);
}

} // namespace bench::calls
