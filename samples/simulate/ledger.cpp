#include "ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>

namespace simulation {
namespace {

using act::errc;

/// A deadline is rounded up to a tick of the wheel.
constexpr auto wheel_tick = 66us;
/// A reference's expiry is rounded down to this.
constexpr auto expiry_step = 1ms;

double in_milliseconds(act::clock::duration length)
{
    return std::chrono::duration<double, std::milli>{length}.count();
}

} // namespace

std::string item_of(const std::string& text, std::size_t index)
{
    return text + std::to_string(index);
}

ledger::ledger(std::uint64_t seed, const act::sim::world& world, const conditions& given,
               tally& counts, bool verbose)
    : seed_{seed}, world_{world}, given_{given}, counts_{counts}, verbose_{verbose}
{
}

// Nothing is unwound: this may be inside a destructor, and the library is known to be unsound.
void ledger::breach(std::string_view what) const
{
    static_cast<void>(std::fflush(stdout));
    fmt::print(stderr, "simulate: seed {}: at {:.3f} ms, {}\n", seed_,
               in_milliseconds(world_.elapsed()), what);
    std::_Exit(EXIT_FAILURE);
}

void ledger::breach(operation_id id, std::string_view what) const
{
    breach(fmt::format("{} {}", describe(id), what));
}

std::string ledger::describe(operation_id id) const
{
    return fmt::format("{} #{} of process {}", entries_[id].agreed.kind, id, entries_[id].owner);
}

void ledger::event(std::string_view subject, std::string_view outcome, std::string_view detail)
{
    const std::hash<std::string_view> hash;
    counts_.count(subject, outcome);
    counts_.note({static_cast<std::uint64_t>(world_.elapsed().count()), hash(subject),
                  hash(outcome), hash(detail)});
    if (verbose_) {
        fmt::print("{:10.3f} {} {} {}\n", in_milliseconds(world_.elapsed()), subject, outcome,
                   detail);
    }
}

operation_id ledger::id_in(std::string_view text) const
{
    operation_id id = entries_.size();
    std::from_chars(text.data(), text.data() + text.size(), id);
    if (id >= entries_.size()) {
        breach(fmt::format("{:?} came, which nobody sent", text.substr(0, 20)));
    }
    return id;
}

// What was asked for

operation_id ledger::open(process_id owner, const terms& agreed)
{
    const operation_id id = entries_.size();
    entry& added = entries_.emplace_back();
    added.owner = owner;
    added.agreed = agreed;
    added.text = fmt::format("{}:", id);
    added.text.append(agreed.size, static_cast<char>('a' + (id % 26)));
    added.start = world_.now();
    added.deadline = agreed.timeout.after(added.start);
    if (agreed.parent) {
        added.deadline = std::min(added.deadline, entries_[*agreed.parent].deadline);
    }
    const act::timeout lag = wheel_tick + given_.world.lateness.duration();
    expect_end(added, lag.after(std::max(added.deadline, added.start)));
    if (shut_down_.contains(owner)) {
        expect_end(added, added.start);
    }
    if (agreed.holds_memory) {
        let_ancestors_wait(added);
    }
    return id;
}

// A holder lets go at once here, but a pointer operation above it still waits for its own service.
void ledger::let_ancestors_wait(const entry& holder)
{
    act::clock::duration wait{};
    for (const entry* child = &holder; child->agreed.parent;) {
        wait = std::max(wait, child->agreed.held_for.value_or(0s));
        entry& parent = entries_[*child->agreed.parent];
        const act::clock::duration before = parent.agreed.held_for.value_or(0s);
        parent.agreed.held_for = std::max(before, wait);
        parent.due = act::timeout{wait - before}.after(parent.due);
        child = &parent;
    }
}

void ledger::started(operation_id id, act::token token)
{
    entry& begun = entries_[id];
    begun.has_started = true;
    begun.token = token;
    if (token && !begun.agreed.by_pointer) {
        counts_.note({token.bits()});
        if (!tokens_.insert(token).second) {
            breach(id, "got a token that was issued before");
        }
    }
    const terms& agreed = begun.agreed;
    event(agreed.kind, "started",
          fmt::format("#{} in {}{}{}{}", id, begun.owner, agreed.by_pointer ? " by pointer" : "",
                      agreed.in_group ? " in the group" : "",
                      agreed.parent ? fmt::format(" under #{}", *agreed.parent) : ""));
}

void ledger::expect_end(entry& stopped, act::time_point when)
{
    const act::timeout wait = stopped.agreed.held_for.value_or(0s);
    stopped.due = std::min(stopped.due, wait.after(when));
}

void ledger::expect_end_of_children(operation_id parent)
{
    for (operation_id id = parent + 1; id < entries_.size(); ++id) {
        if (entries_[id].agreed.parent == parent) {
            expect_end(entries_[id], world_.now());
        }
    }
}

void ledger::cancelled(operation_id id, bool accepted)
{
    event("cancel", accepted ? "accepted" : "too late", fmt::format("#{}", id));
    entry& target = entries_[id];
    expect_end(target, world_.now()); // It may be refused only if the end is on its way.
    if (!accepted) {
        return;
    }
    if (target.has_ended) {
        breach(id, "had ended, and yet its token cancelled something");
    }
    target.may_be_cancelled = true;
    target.must_be_cancelled = !target.agreed.held_for;
    expect_end_of_children(id);
}

void ledger::group_cancelled(process_id owner)
{
    for (entry& member : entries_) {
        if (member.owner == owner && member.agreed.in_group) {
            member.may_be_cancelled = true;
            expect_end(member, world_.now());
        }
    }
}

void ledger::group_destroyed(process_id owner)
{
    for (entry& member : entries_) {
        member.is_muted |= member.owner == owner && member.agreed.in_group;
    }
}

void ledger::shut_down(process_id owner)
{
    shut_down_.insert(owner);
    for (entry& each : entries_) {
        if (each.owner == owner) {
            expect_end(each, world_.now());
        }
    }
}

void ledger::destroyed(process_id owner)
{
    for (operation_id id = 0; id < entries_.size(); ++id) {
        entry& each = entries_[id];
        if (each.owner == owner && each.is_open()) {
            if (world_.now() > each.due) {
                breach(id, "is overdue");
            }
            each.is_muted = true;
        }
    }
}

void ledger::stood_still(act::clock::duration length)
{
    for (entry& each : entries_) {
        each.due = act::timeout{length}.after(each.due);
    }
}

// What came of it

void ledger::served(std::string_view text, act::timeout time_left)
{
    const operation_id id = id_in(text);
    entry& call = entries_[id];
    if (text != call.text) {
        breach(id, "arrived altered");
    }
    if (std::exchange(call.was_served, true) && !call.agreed.is_repeated) {
        breach(id, "was served twice");
    }
    const act::time_point soonest =
        std::min(call.deadline, call.agreed.attempt_timeout.after(call.start));
    if (time_left.after(world_.now()) < soonest) {
        breach(id, "arrived with too little time");
    }
}

void ledger::check_handler_may_run(operation_id id, act::token token) const
{
    const entry& called = entries_[id];
    if (!called.has_started) {
        breach(id, "had an event inside the call that started it");
    }
    if (called.has_ended) {
        breach(id, "had an event after its last");
    }
    if (called.is_muted) {
        breach(id, "had an event after its owner was destroyed");
    }
    if (called.token && token != called.token) {
        breach(id, "had an event with another token");
    }
    if (world_.now() > called.due) {
        breach(id, fmt::format("went on for {:.3f} ms after its deadline, cancel or shutdown",
                               in_milliseconds(world_.now() - called.due)));
    }
}

void ledger::item(operation_id id, act::token token, const std::string* value)
{
    check_handler_may_run(id, token);
    entry& stream = entries_[id];
    if (stream.must_be_cancelled) {
        breach(id, "had an item after its cancel");
    }
    if (value != nullptr && *value != item_of(stream.text, stream.items++)) {
        breach(id, "had an item that was not its next");
    }
    event(stream.agreed.kind, "items", fmt::format("#{}", id));
}

void ledger::ended(operation_id id, act::token token, act::error error, const std::string* value)
{
    check_handler_may_run(id, token);
    entry& over = entries_[id];
    if (over.must_be_cancelled && error != errc::cancelled) {
        breach(id, fmt::format("was cancelled, and yet ended with \"{}\"", error.message()));
    }
    if (!error) {
        check_success(id, value);
    }
    event(over.agreed.kind, error ? check_error(id, error) : "ok",
          fmt::format("#{} {:.100}", id, error ? error.message() : ""));
    over.has_ended = true;
}

void ledger::check_success(operation_id id, const std::string* value) const
{
    const entry& over = entries_[id];
    if (value != nullptr && *value != over.text) {
        breach(id, fmt::format("got {:?}, which is not its own value", value->substr(0, 20)));
    }
    if (over.items != over.agreed.items) {
        breach(id, fmt::format("ended after {} of {} items", over.items, over.agreed.items));
    }
    if (const act::clock::duration left = over.start + over.agreed.least - world_.now();
        left > 0s) {
        breach(id, fmt::format("fired {:.3f} ms early", in_milliseconds(left)));
    }
}

std::string_view ledger::check_error(operation_id id, act::error error)
{
    const entry& over = entries_[id];
    const terms& agreed = over.agreed;
    const act::time_point now = world_.now();
    const bool peer_may_fail = agreed.is_remote && !given_.is_calm;
    // Even in a calm run, random latencies can look like a queue that a short deadline would miss.
    const bool may_be_shed = !given_.is_calm || std::min(over.deadline - over.start,
                                                         agreed.attempt_timeout.duration()) < 200ms;
    const auto name_if = [&](bool has_cause, std::string_view name) {
        if (!has_cause || agreed.must_succeed) {
            breach(id, fmt::format("ended for no cause with \"{:.200}\"", error.message()));
        }
        return name;
    };
    switch (act::kind_of(error)) {
    case errc::timed_out:
        if (const auto left =
                std::min(over.deadline, agreed.attempt_timeout.after(over.start)) - now;
            left > 0s) {
            breach(id, fmt::format("timed out {:.3f} ms early", in_milliseconds(left)));
        }
        return name_if(true, "timed out");
    case errc::cancelled:
        if (!over.may_be_cancelled && agreed.parent) {
            expect_end(entries_[*agreed.parent], now); // The one cause that is left.
        }
        return name_if(over.may_be_cancelled || agreed.parent, "cancelled");
    case errc::expired:
        return name_if(now + expiry_step >= over.deadline, "expired");
    case errc::abandoned:
        return name_if(given_.service.drop > 0, "abandoned");
    case errc::shut_down:
        return name_if(peer_may_fail || shut_down_.contains(over.owner), "shut down");
    case errc::overloaded:
        if (agreed.carries_parent) {
            entries_[*agreed.parent].may_be_cancelled = true;
        }
        if (over.was_served && !agreed.is_repeated && agreed.items == 0) {
            breach(id, "was refused as overloaded, and yet had run");
        }
        return name_if(may_be_shed,
                       given_.is_calm ? "overloaded with no bound reached" : "overloaded");
    case errc::too_large:
        return name_if(error.message().ends_with("the provider had no room for its result") &&
                           given_.max_memory < conditions{}.max_memory,
                       "had no room for its result");
    case errc::disconnected:
        return name_if(peer_may_fail, "disconnected");
    case errc::dependency_down:
        return name_if(peer_may_fail, "dependency down");
    default:
        if (agreed.kind == "chained call" &&
            error.message().starts_with("the method ran, but: overloaded")) {
            return name_if(may_be_shed, "refused further down a chain");
        }
        // A reply that found no room, or another failure further down a chain.
        if (error.message().find("the method ran, but") != std::string::npos ||
            error.message().find("failed") != std::string::npos) {
            return name_if(peer_may_fail, "failed under overload");
        }
        return name_if(error == errc::failed && error.message() == over.text, "failed");
    }
}

void ledger::handler_destroyed(operation_id id)
{
    entry& gone = entries_[id];
    if (gone.is_open()) {
        breach(id, "lost its handler, uncalled");
    }
    if (!std::exchange(gone.has_handler, false)) {
        breach(id, "had its handler destroyed twice");
    }
}

void ledger::check_all_ended() const
{
    for (operation_id id = 0; id < entries_.size(); ++id) {
        if (entries_[id].is_open()) {
            breach(id, "never ended");
        }
    }
}

void ledger::check_no_handlers() const
{
    for (operation_id id = 0; id < entries_.size(); ++id) {
        if (entries_[id].has_handler) {
            breach(id, "left its handler alive");
        }
    }
}

} // namespace simulation
