#pragma once

#include <act/core/detail/block_pool.hpp>
#include <act/core/detail/observation.hpp>
#include <act/core/detail/task.hpp>
#include <act/core/error.hpp>
#include <act/core/options.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace act::detail {

class item_queue;
struct record;

/// How a service hears that its operation was cancelled.
struct cancel_hook {
    virtual void call(act::error reason) noexcept = 0;
    virtual void destroy(block_pool& pool) noexcept = 0;

protected:
    ~cancel_hook() = default;
};

/// An outcome that does not come from the ticket. It is kept outside the record, since the ticket's
/// holder may be writing there.
struct forced_outcome {
    act::error error;
    std::shared_ptr<void> value;
};

struct sibling_tag;
struct member_tag;

/// An operation's parent, children, group and label. Few have any, so the record only points here.
struct side_record : list_node<sibling_tag>, list_node<member_tag> {
    explicit side_record(record& of) noexcept : owner{of} {}

    record& owner;
    /// Null once the parent has finished.
    side_record* parent = nullptr;
    list<side_record, sibling_tag> children;
    /// How many children are, or have below them, operations that hold the caller's memory.
    std::uint32_t holding_children = 0;
    /// It is one of its parent's `holding_children`.
    bool is_holding = false;
    /// It ended early, and its handler was put off until those children had finished.
    bool waited_for_children = false;
    group_state* group = nullptr;
    /// Stands for the peer whose call this is, or descends from. It is only ever compared.
    const void* peer = nullptr;
    /// What a layer above has travel with the work. Children inherit it.
    std::shared_ptr<const void> context;
    act::label label;
    std::unique_ptr<detail::forced_outcome> forced;
};

/// The side record of an operation that started while its loop had an observer.
struct observed_side_record : side_record {
    using side_record::side_record;

    observation seen;
};

enum class phase : std::uint8_t {
    idle,      ///< Not in use.
    waiting,   ///< For its service.
    ready,     ///< Ended, and queued for its handler.
    delivered, ///< Its handler is gone, but a ticket still points here.
};

/// Who can still answer.
enum class holder : std::uint8_t { nobody, ticket, bare_token };

/// How the ticket came back.
enum class answer : std::uint8_t {
    none,
    /// As `none`, and an item queue is to be limited in bytes. That is said here because the ticket
    /// may read this field on any thread, and each start resets it anyway.
    none_with_byte_limit,
    value,
    error,
    error_and_value,
    dropped,
    released,
};

/// The typed half of a record.
struct record_ops : task_ops {
    /// The `type_identity` of the result.
    const void* type;
    /// Passes an `event<T>` to the handler and keeps the handler. Null if it can run only once.
    void (*repeat)(record&, void* event);
    void (*drop_handler)(block_pool&, record&) noexcept;
    /// Destroys the value if there is one, and gives back its space.
    void (*drop_value)(block_pool&, record&) noexcept;
    token_kind token_is;
    bool value_is_inline;
};

/// One operation. It stays in place until its ticket is back, so a ticket on any thread writes its
/// answer straight here. Until then the loop leaves the ticket's fields alone.
struct record : task {
    static constexpr std::size_t storage_size = 32;

    struct flag_bits {
        bool by_pointer : 1 = false;
        bool held : 1 = false;      ///< The handler waits for the service.
        bool revocable : 1 = false; ///< A cancel beats a result that is not yet delivered.
        bool muted : 1 = false;     ///< Its group is gone, so the handler must not run.
        bool paused : 1 = false;
        bool timed : 1 = false;    ///< `deadline` is set.
        bool stamped : 1 = false;  ///< `deadline` is a time, no longer a length.
        bool observed : 1 = false; ///< `side_record` is an `observed_side_record`.
    };

    act::token token;
    cancel_hook* hook = nullptr;
    detail::side_record* side_record = nullptr;

    // The ticket's fields, with `next_in_stack` and the value in `storage`.
    std::atomic<detail::item_queue*> items = nullptr;
    union {
        const std::error_category* error_category = nullptr;
        /// Used instead if `is_explained`. The record holds a reference count on it.
        const explanation* error_explanation;
    };
    int error_value = 0;
    std::atomic<std::uint32_t> annotation = 0;
    detail::answer answer = answer::none;
    bool is_explained = false;

    /// Why the loop ended it early, or zero. The ticket may read it from any thread.
    std::atomic<errc> stop = errc{};
    detail::phase phase = phase::idle;
    detail::holder holder = holder::nobody;
    /// The ticket is back, and its fields give the outcome.
    bool answered = false;
    flag_bits flags;
    // These two belong to `pointer_record`, and are here because they fit in the padding.
    bool indexed : 1 = false;
    /// Tells its tickets from those of dead records that had this address.
    std::uint8_t incarnation : 2 = 0;

    /// The value, then the handler; for one that does not fit, its address.
    alignas(8) std::array<std::byte, storage_size> storage;

    [[nodiscard]] const record_ops& typed() const noexcept
    {
        return static_cast<const record_ops&>(*ops);
    }

    [[nodiscard]] observation* observed() const noexcept
    {
        return flags.observed ? &static_cast<observed_side_record*>(side_record)->seen : nullptr;
    }

    [[nodiscard]] errc stop_reason() const noexcept { return stop.load(std::memory_order_relaxed); }
    [[nodiscard]] bool is_stopped() const noexcept { return stop_reason() != errc{}; }
    [[nodiscard]] bool is_open() const noexcept { return phase == phase::waiting && !is_stopped(); }

    [[nodiscard]] bool was_dropped() const noexcept
    {
        return answered && answer == answer::dropped;
    }

    [[nodiscard]] bool succeeded_plainly() const noexcept
    {
        return answered && answer == answer::value && !is_stopped();
    }

    [[nodiscard]] bool has_holding_children() const noexcept
    {
        return side_record != nullptr && side_record->holding_children != 0;
    }

    [[nodiscard]] bool has_value() const noexcept
    {
        return answer == answer::value || answer == answer::error_and_value;
    }

    [[nodiscard]] bool has_item_queue() const noexcept
    {
        return items.load(std::memory_order_relaxed) != nullptr;
    }

    void set_error(const act::error& error) noexcept
    {
        if (const explanation* const explained = error.explanation()) [[unlikely]] {
            retain(*explained);
            error_explanation = explained;
            is_explained = true;
        } else {
            error_category = &error.category();
            error_value = error.value();
        }
    }

    [[nodiscard]] act::error error() const noexcept
    {
        return is_explained ? act::error{*error_explanation}
                            : act::error{error_value, *error_category};
    }

    void drop_error() noexcept
    {
        if (is_explained) [[unlikely]] {
            is_explained = false;
            release(*error_explanation);
        }
    }
};

static_assert(sizeof(record) == 128, "two cache lines");

struct in_flight_tag;

/// The record inside an `act::operation`.
struct pointer_record : record, list_node<in_flight_tag> {
    dispatcher* owner = nullptr;
};

} // namespace act::detail
