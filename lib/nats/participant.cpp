#include "nats/participant.hpp"

#include <act/channel/detail/send_queue.hpp>

#include <cstring>

namespace act::nats::detail {

participant::participant(const broker& through, const initiator& loop)
    : connection_{cluster_connection::of(through, loop)},
      reporting_{loop,
                 [this] {
                     const auto keep = shared_from_this();
                     for (const act::error& error : std::exchange(unreported_, {})) {
                         call_hook(error);
                     }
                 }},
      linger_limit_{loop, [this] { release(); }},
      loop_closing_{loop, [this] { release(); }}
{
    connection_->join(*this);
}

participant::~participant()
{
    flushes_.clear();
    release();
}

void participant::set_listening(bool is_listening) noexcept
{
    if (std::exchange(is_listening_, is_listening) != is_listening) {
        connection_->count_listener(is_listening);
    }
}

std::size_t participant::begin_message(std::string_view subject, std::string_view headers)
{
    byte_buffer& out = queue.bytes();
    const std::size_t start = out.size();
    static_cast<void>(out.room(sizeof(prefix) + subject.size() + headers.size()));
    out.resize(start + sizeof(prefix));
    out.append(subject);
    out.append(headers);
    return start;
}

void participant::end_message(std::size_t start, prefix sizes)
{
    byte_buffer& out = queue.bytes();
    sizes.data_size = out.size() - start - sizeof sizes - sizes.subject_size - sizes.headers_size;
    std::memcpy(out.data() + start, &sizes, sizeof sizes);
    request_send();
}

void participant::publish(const message& outgoing, std::uint64_t tag)
{
    const std::size_t start = begin_message(outgoing.subject, outgoing.headers.text);
    queue.bytes().append(outgoing.data);
    end_message(start, {tag, outgoing.subject.size(), outgoing.headers.text.size()});
}

act::error participant::publish_value(std::string_view subject, std::string_view headers,
                                      std::uint64_t tag, rpc::detail::payload value,
                                      const channel_options& limits)
{
    const std::size_t start = begin_message(subject, headers);
    try {
        value.write(queue.bytes());
        if (queue.bytes_held() - start > limits.max_message) [[unlikely]] {
            throw system_error{act::detail::message_over_limit(limits.max_message)};
        }
    } catch (...) {
        queue.bytes().resize(start);
        return to_error(std::current_exception());
    }
    end_message(start, {tag, subject.size(), headers.size()});
    return {};
}

void participant::request_send()
{
    if (!std::exchange(is_sender_, true)) {
        connection_->request_send(weak_from_this());
    }
}

void participant::report(const act::error& error, std::size_t times)
{
    unreported_.insert(unreported_.end(), times, error);
    reporting_.soon();
}

void participant::flush(flush_callback done)
{
    flushes_.push_back(std::move(done));
    request_send();
}

void participant::when_subscribed(flush_callback done, int retries)
{
    flush([this, done = std::move(done), retries](const act::error& error) mutable {
        if (error && retries != 0 && connection_ && !is_unreachable_) {
            when_subscribed(std::move(done), retries - 1);
        } else {
            done(error || !connection_ ? error : connection_->refusal_for(*this));
        }
    });
}

void participant::end_flushes(std::size_t count, const act::error& error)
{
    for (; count != 0 && flushes_sent_ != 0; --count) {
        const flush_callback done = std::move(flushes_.front());
        flushes_.pop_front();
        --flushes_sent_;
        done(error);
    }
}

void participant::send_to(server_connection& server)
{
    is_sender_ = is_unreachable_ = false;
    queue.take(sending_);
    for (std::string_view rest = sending_.view(); !rest.empty();) {
        const auto take = [&rest](std::size_t size) {
            return std::exchange(rest, rest.substr(size)).substr(0, size);
        };
        prefix sizes{};
        std::memcpy(&sizes, take(sizeof sizes).data(), sizeof sizes);
        message next{.subject = take(sizes.subject_size),
                     .headers = {take(sizes.headers_size)},
                     .data = take(sizes.data_size)};
        // The server would close the connection for it.
        if (next.payload_size() > server.max_payload) [[unlikely]] {
            const std::string cause =
                fmt::format("the message has {} bytes, over the broker's limit of {}",
                            next.payload_size(), server.max_payload);
            on_too_large(next, sizes.tag, explain(errc::too_large, cause));
        } else {
            prepare(next, sizes.tag);
            server.publish(next);
        }
    }
    sending_.resize(0);
    if (constexpr std::size_t large = 16 << 20; sending_.capacity() > large) {
        sending_.trim();
    }
    on_sent();
    if (const std::size_t count = flushes_.size() - std::exchange(flushes_sent_, flushes_.size())) {
        server.flush([weak = weak_from_this(), count](const act::error& error) {
            if (const auto self = weak.lock()) {
                self->end_flushes(count, error);
            }
        });
    }
}

void participant::fail_queued(const act::error& error)
{
    is_sender_ = false;
    is_unreachable_ = true;
    queue.clear();
    on_unreachable(error);
    end_flushes(flushes_sent_ = flushes_.size(), error);
}

void participant::linger(timeout limit, act::detail::unique_function<void()> on_released)
{
    lingering_ = shared_from_this();
    on_released_ = std::move(on_released);
    set_listening(false);
    connection_->unsubscribe(*this);
    if (connection_->loop().is_closed()) {
        release();
        return;
    }
    linger_limit_.after(limit);
    loop_closing_.at_close();
    flush_until_empty();
}

// Requests can arrive, and be refused, until the server has seen the end of the subscriptions.
void participant::flush_until_empty()
{
    flush([this](const act::error& error) {
        !error&& connection_&& queue.size() != 0 ? flush_until_empty() : release();
    });
}

void participant::release()
{
    const auto keep = std::move(lingering_);
    linger_limit_.cancel();
    queue.clear();
    set_listening(false);
    if (const auto left = std::move(connection_)) {
        left->unsubscribe(*this);
        left->leave(*this);
    }
    end_flushes(flushes_sent_ = flushes_.size(), errc::disconnected);
    if (const auto told = std::exchange(on_released_, {})) {
        told();
    }
}

act::error payload_check::operator()(std::string_view payload)
{
    const frame found = scanner_.scan(payload);
    if (found.what == frame::kind::message && found.size == payload.size()) [[likely]] {
        return {};
    }
    scanner_.reset();
    return found.what == frame::kind::invalid
               ? explain(found.fault, found.cause)
               : explain(errc::malformed, "the payload is not one MessagePack value");
}

} // namespace act::nats::detail
