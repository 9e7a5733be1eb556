// The contract for one operation, written plainly: no queues, no wheel, no table.
#pragma once

#include <act/core/error.hpp>
#include <act/core/timeout.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace act::test {

struct model_operation {
    enum class answerer : std::uint8_t { nobody, ticket, bits };

    struct outcome {
        std::error_code error;
        int value = 0;
    };

    [[nodiscard]] bool is_open() const { return !ended && !stopped; }

    void start_under(model_operation& parent)
    {
        if (parent.is_open() && !parent.waited) {
            parent.children.push_back(this);
            above = &parent;
            deadline = std::min(deadline, parent.deadline);
            return;
        }
        const bool remembered = !parent.delivered || parent.holder == answerer::ticket;
        stopped =
            remembered && parent.stopped == errc::timed_out ? errc::timed_out : errc::cancelled;
    }

    bool stop(errc reason)
    {
        if (!is_open()) {
            return false;
        }
        stopped = reason;
        told = holder != answerer::nobody;
        if (!held) {
            answer.reset();
            end();
        }
        stop_children(reason);
        return true;
    }

    void hold()
    {
        for (model_operation* each = this; each->above != nullptr && !each->above->delivered;
             each = each->above) {
            each->holds_memory = true;
            if (each->above->ended) {
                each->above->end();
            }
        }
    }

    /// One that ends early waits for the children that hold its caller's memory.
    void end()
    {
        const bool early = stopped || answer->error == errc::abandoned;
        ended = !early || std::ranges::none_of(children, [](const model_operation* child) {
            return child->holds_memory && !child->delivered;
        });
        if (!ended) {
            waited = true;
            stop_children(stopped.value_or(errc::cancelled));
        }
    }

    void deliver()
    {
        delivered = true;
        if (above != nullptr && above->waited && !above->ended) {
            above->end();
        }
    }

    void stop_children(errc reason)
    {
        for (model_operation* child : children) {
            child->stop(reason);
        }
    }

    /// Until the handler runs, a cancel also replaces a timeout, or a result that is revocable.
    bool cancel()
    {
        if (ended && !delivered && (stopped ? stopped == errc::timed_out : revocable)) {
            stopped = errc::cancelled;
            stop_children(errc::cancelled);
            return true;
        }
        return stop(errc::cancelled);
    }

    /// False if it came too late.
    bool give_back(outcome given)
    {
        holder = answerer::nobody;
        if (ended && (!waited || delivered)) {
            return false;
        }
        answer = given;
        end();
        return true;
    }

    bool complete_by_bits(int value)
    {
        if (holder == answerer::bits) {
            return !ended && give_back({{}, value});
        }
        if (held || holder != answerer::ticket || !stop(errc::cancelled)) {
            return false;
        }
        overruling = {{}, value};
        return true;
    }

    [[nodiscard]] outcome expected() const
    {
        if (overruling) {
            return *overruling;
        }
        if (!answer) {
            return {*stopped};
        }
        const bool revoked = revocable && stopped != errc::timed_out;
        if (stopped && (revoked || answer->error == errc::abandoned)) {
            return {*stopped, answer->value};
        }
        return *answer;
    }

    time_point deadline = time_point::max();
    model_operation* above = nullptr;
    std::vector<model_operation*> children;
    std::optional<errc> stopped;
    std::optional<outcome> answer;
    std::optional<outcome> overruling;
    answerer holder = answerer::ticket;
    bool held = false;
    bool holds_memory = false;
    bool waited = false;
    bool revocable = false;
    bool grouped = false;
    bool muted = false;
    bool told = false;
    bool ended = false;
    bool delivered = false;
};

} // namespace act::test
