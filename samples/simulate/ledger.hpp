#pragma once

#include "conditions.hpp"
#include "tally.hpp"

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

namespace simulation {

using operation_id = std::size_t;
/// A process that is started again gets a new one.
using process_id = std::size_t;

/// What an operation was started with, and so what may be expected of it.
struct terms {
    std::string_view kind;
    act::timeout timeout = act::timeout::never();
    /// A part of it may time out this soon.
    act::timeout attempt_timeout = act::timeout::never();
    /// It cannot succeed sooner.
    act::clock::duration least = {};
    /// Set if the handler waits for the service after a cancel or timeout: for how long.
    std::optional<act::clock::duration> held_for = {};
    std::optional<operation_id> parent = {};
    /// The length of its text, which is its argument and its result.
    std::size_t size = 0;
    /// How many items come before a success.
    std::size_t items = 0;
    /// Its ancestors wait for it too.
    bool holds_memory = false;
    bool is_remote = false;
    /// A back end may see it more than once.
    bool is_repeated = false;
    /// If its start is refused, its parent ends as cancelled.
    bool carries_parent = false;
    bool must_succeed = false;
    bool in_group = false;
    bool by_pointer = false;
};

/// An account of every operation, kept apart from the library's own. The first thing that breaks
/// the promise is printed with the seed, and ends the program.
class ledger {
public:
    ledger(std::uint64_t seed, const act::sim::world& world, const conditions& given, tally& counts,
           bool verbose);

    [[noreturn]] void breach(std::string_view what) const;
    [[noreturn]] void breach(operation_id id, std::string_view what) const;

    /// Something that is not an operation has happened.
    void event(std::string_view subject, std::string_view outcome, std::string_view detail = {});

    // What was asked for

    [[nodiscard]] operation_id open(process_id owner, const terms& agreed);
    /// The call that starts it has returned. The token is null if that is not known.
    void started(operation_id id, act::token token);
    void cancelled(operation_id id, bool accepted);
    void group_cancelled(process_id owner);
    void group_destroyed(process_id owner);
    void shut_down(process_id owner);
    void destroyed(process_id owner);

    /// A method has computed for so long, which may make any operation as much later.
    void stood_still(act::clock::duration length);

    // What came of it

    /// At a back end.
    void served(std::string_view text, act::timeout time_left);
    /// `value` is null where the caller checks it.
    void item(operation_id id, act::token token, const std::string* value);
    /// `value` is null if the result has no text.
    void ended(operation_id id, act::token token, act::error error, const std::string* value);
    void handler_destroyed(operation_id id);

    void check_all_ended() const;
    void check_no_handlers() const;

    [[nodiscard]] bool is_open(operation_id id) const { return entries_[id].is_open(); }
    [[nodiscard]] const terms& terms_of(operation_id id) const { return entries_[id].agreed; }
    [[nodiscard]] act::token token_of(operation_id id) const { return entries_[id].token; }
    /// No two operations have the same.
    [[nodiscard]] const std::string& text_of(operation_id id) const { return entries_[id].text; }
    [[nodiscard]] operation_id id_in(std::string_view text) const;

private:
    struct entry {
        [[nodiscard]] bool is_open() const noexcept { return !has_ended && !is_muted; }

        process_id owner = 0;
        terms agreed;
        std::string text;
        act::time_point start;
        /// Its own, or its parent's.
        act::time_point deadline;
        /// When it must have ended.
        act::time_point due = act::time_point::max();
        act::token token = {};
        std::size_t items = 0;
        bool has_started = false;
        bool was_served = false;
        bool may_be_cancelled = false;
        bool must_be_cancelled = false;
        bool has_ended = false;
        /// Its group or proactor is gone, so its handler must not run.
        bool is_muted = false;
        bool has_handler = true;
    };

    void check_handler_may_run(operation_id id, act::token token) const;
    void check_success(operation_id id, const std::string* value) const;
    /// Gives the error's name.
    std::string_view check_error(operation_id id, act::error error);
    void expect_end(entry& stopped, act::time_point when);
    void let_ancestors_wait(const entry& holder);
    void expect_end_of_children(operation_id parent);
    [[nodiscard]] std::string describe(operation_id id) const;

    std::uint64_t seed_;
    const act::sim::world& world_;
    const conditions& given_;
    tally& counts_;
    bool verbose_;
    std::deque<entry> entries_;
    std::unordered_set<act::token> tokens_;
    std::unordered_set<process_id> shut_down_;
};

/// The item of a stream at `index`.
[[nodiscard]] std::string item_of(const std::string& text, std::size_t index);

} // namespace simulation
