#include "nats/translator.hpp"

#include "nats/subject.hpp"

#include <act/rpc/detail/encoding/reader.hpp>

#include <asio/error.hpp>
#include <asio/post.hpp>

namespace act::nats::detail {

namespace wire = rpc::detail::wire;

void translator::parking::park(handler done)
{
    is_parked_ = true;
    // The handler owns the connection, and so this object.
    timer_.async_wait(
        [this, done = std::move(done)](std::error_code /*aborted*/) { done(error_, bytes_); });
}

void translator::parking::release(act::error error, std::size_t bytes)
{
    if (std::exchange(is_parked_, false)) {
        error_ = error;
        bytes_ = bytes;
        timer_.cancel();
    }
}

translator::translator(const initiator& loop, const broker& through, std::string subject,
                       const rpc::options& bounds)
    : check_payload{bounds},
      loop_{loop},
      subject_{valid_subject(std::move(subject))},
      scratch_{subject_ + '.'},
      max_message_{bounds.channel.max_message},
      max_queued_{bounds.channel.max_queued},
      reading_{loop},
      writing_{loop}
{
    port_.emplace(loop, through, [this] { take_news(); });
}

endpoint translator::remote() const
{
    return endpoint::named("nats", subject_);
}

std::string_view translator::subject_for(std::string_view method)
{
    scratch_.resize(subject_.size() + 1);
    return scratch_.append(method);
}

// From the session

void translator::async_write_some(asio::const_buffer from, handler done)
{
    const auto* const start = static_cast<const char*>(from.data());
    const time_point now = clock::now();
    for (rpc::detail::reader in{start}; in.position() != start + from.size();) {
        std::uint64_t elements = in.step().number;
        frame_out sent;
        sent.type = static_cast<wire::message_type>(in.step().number);
        if (sent.type != wire::message_type::notification) {
            sent.id = in.step().number;
            --elements;
        }
        if (sent.type != wire::message_type::reply) {
            sent.method = in.shallow().as<std::string_view>();
        } else if (const std::string_view error = in.skip(); error != "\xc0") [[unlikely]] {
            // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a value has its own end.
            sent.error = wire::read_error(error.data(), /*with_kind=*/true);
        }
        sent.value = in.skip();
        if (elements > 3) {
            const std::chrono::duration<std::uint64_t, std::micro> left{in.step().number};
            sent.deadline = timeout{left}.after(now);
        }
        if (sent.type == wire::message_type::request && sent.method == wire::ping) [[unlikely]] {
            wire::begin_result(input_, sent.id); // The broker's thread does the watching.
            rpc::detail::packer{input_}.pack_nil();
        } else {
            on_frame(sent);
        }
    }
    if (on_written()) {
        held_write_ = from.size();
        writing_.park(std::move(done));
    } else {
        asio::post(loop_.get_executor(),
                   [done = std::move(done), size = from.size()] { done({}, size); });
    }
    port_->flush();
    feed_reader();
}

// To the session

void translator::async_read_some(asio::mutable_buffer into, handler done)
{
    read_into_ = into;
    reading_.park(std::move(done));
    feed_reader();
}

void translator::take_news()
{
    if (port_->is_settled()) {
        writing_.release({}, held_write_);
    }
    on_news();
    feed_reader();
}

void translator::feed_reader()
{
    if (is_starved() && !has_hung_up_) {
        on_read();
        port_->flush();
    }
    if (!reading_.is_parked()) {
        return;
    }
    if (has_hung_up_) {
        reading_.release(asio::error::eof, 0);
    } else if (!input_.empty()) {
        const std::size_t size =
            asio::buffer_copy(read_into_, asio::buffer(input_.view().substr(input_read_)));
        input_read_ += size;
        reading_.release({}, size);
        if (2 * input_read_ >= input_.size()) {
            input_.erase_front(std::exchange(input_read_, 0));
        }
        if (input_.capacity() > max_message_ / 4) {
            input_.trim();
        }
    }
}

void translator::input_error(std::uint64_t id, act::error error)
{
    wire::write_error(input_, id, error, /*with_kind=*/true, max_message_);
}

// Ending

void translator::hang_up()
{
    has_hung_up_ = true;
    feed_reader();
}

void translator::cancel() noexcept
{
    reading_.release(asio::error::operation_aborted, 0);
}

bool translator::is_delivered() noexcept
{
    wind_up();
    port_->flush();
    return port_->is_settled() && has_wound_up();
}

void translator::close() noexcept
{
    if (port_) {
        wind_up();
        port_.reset();
    }
    cancel();
    writing_.release(asio::error::operation_aborted, 0);
}

} // namespace act::nats::detail
