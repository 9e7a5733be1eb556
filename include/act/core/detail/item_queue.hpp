#pragma once

#include <act/core/detail/inbox.hpp>
#include <act/core/detail/item_size.hpp>
#include <act/core/detail/storage.hpp>
#include <act/core/detail/unique_function.hpp>

#include <memory>
#include <vector>

namespace act {

/// What `ticket.emit` answers.
enum class emitted : std::uint8_t {
    accepted, ///< The item is queued for the handler.
    full,     ///< The item was not taken. Try again once `on_room` is called.
    ended,    ///< The item was not taken, and no other will be.
};

/// What an `item_source` answers.
enum class pulled : std::uint8_t {
    item,  ///< It gave one.
    later, ///< Ask again after the loop's other work.
    none,  ///< Do not ask again before `ticket.announce`.
};

namespace detail {

/// An `item_source` without its type.
class any_item_source {
public:
    virtual ~any_item_source() = default;

    /// Passes the next item, if there is one, to the handler.
    virtual pulled deliver_next(dispatcher& loop, record& to) = 0;
};

/// The items of a repeating operation, on their way from its service to its handler.
///
/// The service fills one batch while the loop delivers another. Outside a turn, the inbox's lock
/// guards the service's side. With a source, the items stay with the service, and one announcement
/// counts as a batch, which lasts until the source has no more.
class item_queue : public task {
public:
    static constexpr std::size_t default_capacity = 1024;
    /// For a queue that is limited in bytes. The item that crosses it is still taken.
    static constexpr std::size_t byte_limit = std::size_t{1} << 20;

    explicit item_queue(record& owner) noexcept;
    virtual ~item_queue() = default;

    /// The service's own choice takes the place of the limit in bytes.
    void set_capacity(std::size_t capacity) noexcept
    {
        capacity_ = capacity;
        limits_bytes_ = false;
    }

    void on_room(unique_function<void()> callback) noexcept { on_room_ = std::move(callback); }

    /// For the service: claims a place for one item.
    [[nodiscard]] bool reserve() noexcept;

    /// For the service: claims a place in any case, and pauses `source` until there is room again.
    void reserve_or_pause(dispatcher& loop, token source);

    void expect_room() noexcept { was_full_ = true; }

    void set_source(std::unique_ptr<any_item_source> source) noexcept
    {
        source_ = std::move(source);
    }
    /// For the service: says that its source has something.
    void announce() noexcept { filling_ = 1; }

    /// For the service: has the item queue run, unless it will anyway. `held` is empty inside a
    /// turn.
    void wake(dispatcher& loop, const inbox::lock& held) noexcept
    {
        if (!std::exchange(awake_, true)) {
            send(loop, held);
        }
    }

    /// Only once the ticket is back.
    [[nodiscard]] bool is_in_inbox() const noexcept { return in_inbox_; }
    void arrive(dispatcher& loop) noexcept;

    /// Whether items are undelivered. Only once the ticket is back.
    [[nodiscard]] bool has_items() const noexcept { return filling_ + undelivered_ != 0; }

    /// Goes on, if the item queue had stopped because its operation was paused.
    void unpark(dispatcher& loop) noexcept;

    /// Deletes the item queue, as soon as it is not running.
    void retire() noexcept;

protected:
    template <class Item>
    void count_bytes(const Item& added)
    {
        if (limits_bytes_) {
            filling_bytes_ += sizeof(Item) + bytes_outside(added);
        }
    }

    virtual void clear_batch() noexcept = 0;
    virtual void swap_batches() noexcept = 0;
    /// Takes the next item and passes it to the handler.
    virtual void deliver_next(record& to) = 0;
    virtual std::shared_ptr<void> take_next() = 0;

private:
    static void run(dispatcher& loop, task& self);
    static const task_ops queue_ops;

    void send(dispatcher& loop, const inbox::lock& held) noexcept;
    [[nodiscard]] bool is_full() const noexcept;
    [[nodiscard]] bool wants_items() const noexcept;
    void deliver_some(dispatcher& loop);
    /// False if there are no more items for now.
    bool next_batch(dispatcher& loop);

    record& owner_;
    unique_function<void()> on_room_;
    std::unique_ptr<any_item_source> source_;
    std::size_t undelivered_ = 0;
    bool parked_ = false;
    bool running_ = false;
    bool retired_ = false;

    // The service's side.
    std::size_t capacity_ = default_capacity;
    std::size_t filling_ = 0;
    std::size_t delivering_ = 0;
    std::size_t filling_bytes_ = 0;
    std::size_t delivering_bytes_ = 0;
    bool limits_bytes_;
    bool was_full_ = false;
    bool awake_ = false;
    bool in_inbox_ = false;
};

template <class T>
class typed_item_queue final : public item_queue {
public:
    using item_queue::item_queue;

    void push(stored_value<T>&& item)
    {
        filled_.push_back({std::move(item)});
        count_bytes(filled_.back().value);
    }

private:
    // Wrapped, because std::vector<bool> holds no bool to point to.
    struct item_type {
        stored_value<T> value;
    };

    void clear_batch() noexcept override { batch_.clear(); }

    void swap_batches() noexcept override
    {
        batch_.swap(filled_);
        next_ = 0;
    }

    void deliver_next(record& to) override
    {
        event<T> item = make_event<T>(to, {}, &batch_[next_++].value, true);
        to.typed().repeat(to, &item);
    }

    std::shared_ptr<void> take_next() override
    {
        return std::make_shared<stored_value<T>>(std::move(batch_[next_++].value));
    }

    std::vector<item_type> filled_;
    std::vector<item_type> batch_;
    std::size_t next_ = 0;
};

} // namespace detail
} // namespace act
