#pragma once

#include <act/channel/detail/memory_budget.hpp>
#include <act/rpc/topic_encoding.hpp>
#include <act/topic/subscriber.hpp>
#include <act/topic/topic.hpp>

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <utility>

namespace act::rpc::detail {

/// Where a topic's messages leave for another process, by any transport.
///
/// It is a subscriber that encodes each message as soon as its loop can, and queues the bytes. So
/// what waits for a slow peer has a known size, and holds no block of a pool.
class topic_outlet {
public:
    topic_outlet(const topic_outlet&) = delete;
    topic_outlet& operator=(const topic_outlet&) = delete;
    virtual ~topic_outlet();

    /// The memory that a subscription takes for each message that it has room for.
    template <class T>
    static constexpr std::size_t slot_size = sizeof(act::detail::queued<T>) + 16;

    /// Subscribes. The subscription's handler owns `out`.
    template <class T>
    static void connect(std::shared_ptr<topic_outlet> out, const topic<T>& offered,
                        const act::options& chosen)
    {
        const initiator loop = out->loop_;
        const subscriber<T> intake{loop, offered, offered.name(), out->intake_};
        auto receive = [out = std::move(out)](event<message<T>>&& got) {
            out->offered_ += got.value.missed;
            if (!got.more) {
                out->on_end(got.error);
            } else if (out->make_room()) {
                out->push(got.token, got.value.published, value::of(got.value.data));
            }
        };
        intake.async_subscribe(loop.by_index(std::move(receive), chosen));
    }

    /// Counts the subscription's own memory. False if the account has no room for it.
    [[nodiscard]] bool reserve(std::size_t each_slot) noexcept;

    /// For an exporter that is no server, and so has no budget.
    [[nodiscard]] static std::shared_ptr<act::detail::memory_budget> make_budget();

protected:
    /// `wanted` is what the far side asks for. What is queued counts against `account`.
    topic_outlet(initiator loop, const subscriber_options& wanted, const export_options& allowed,
                 std::shared_ptr<act::detail::memory_charge> account);

    virtual void on_queued() = 0;
    /// The topic has closed, or else the subscription failed. Messages may still be queued.
    virtual void on_end(act::error error) = 0;

    /// The oldest message that is still alive.
    [[nodiscard]] std::optional<message<value>> take();
    /// How many were lost after the last that was taken.
    [[nodiscard]] std::uint64_t last_gap() const noexcept { return offered_ - next_number_; }
    void clear() noexcept;

    initiator loop_;

private:
    struct entry {
        value data;
        std::uint64_t number;
        time_point published;
    };

    [[nodiscard]] bool is_full() const noexcept;
    /// False if the next message is to be dropped.
    [[nodiscard]] bool make_room() noexcept;
    void push(token source, time_point published, value data);
    entry pop() noexcept;

    /// Of the queue between the publishers and the loop.
    subscriber_options intake_;
    std::size_t max_queued_;
    std::shared_ptr<act::detail::memory_charge> account_;
    std::size_t reserved_ = 0;
    std::size_t queued_bytes_ = 0;
    std::list<entry> queue_;
    /// Numbers the messages, with those that were dropped.
    std::uint64_t offered_ = 0;
    std::uint64_t next_number_ = 0;
    token paused_;
};

} // namespace act::rpc::detail
