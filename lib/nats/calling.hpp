#pragma once

#include "nats/published_calls.hpp"
#include "nats/translator.hpp"

#include <act/rpc/detail/announcements.hpp>

#include <array>
#include <functional>
#include <memory>

namespace act::nats::detail {

/// Publishes a client's calls, and finds the call that each reply belongs to.
///
/// It takes each write at once, so that a call's deadline is known from the moment it is made. It
/// gives the session one reply for each call, whatever comes from outside, and so frees every id.
class calling final : public translator {
public:
    using refusal_hook = std::function<void(act::error)>;

    calling(const initiator& loop, const broker& through, const std::string& subject,
            const rpc::options& chosen, std::weak_ptr<refusal_hook> on_refusal = {});
    ~calling() override { close(); }

private:
    void on_frame(const frame_out& sent) override;
    bool on_written() override;
    void on_news() override;
    void on_read() override;
    void wind_up() override;

    [[nodiscard]] act::error refusal_for(std::string_view method);
    void start(const frame_out& request);
    void stop(const published_calls::call& unwanted);
    void report_refusal(act::error error, std::uint64_t notifications = 1);

    void take_reply(const letter& reply);
    void take_loss(const letter& loss);
    [[nodiscard]] act::error error_in(const letter& reply);

    [[nodiscard]] std::string_view key_for(std::uint32_t id, std::uint64_t secret);
    [[nodiscard]] std::uint64_t draw_secret();

    std::weak_ptr<refusal_hook> on_refusal_;
    std::string key_;
    std::size_t inbox_size_;
    /// The last method that was found to make a good subject.
    std::optional<std::string> checked_method_;

    rpc::detail::announcements announced_;
    published_calls calls_;
    std::array<std::uint64_t, 512> secrets_{};
    std::size_t secrets_left_ = 0;
    bool has_notified_ = false;

    letter_batch arrived_;
    std::uint64_t strays_ = 0;
};

} // namespace act::nats::detail
