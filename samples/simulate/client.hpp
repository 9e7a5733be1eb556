#pragma once

#include "annex.hpp"
#include "process.hpp"

#include <act/reduce.hpp>
#include <act/rpc/jobs.hpp>

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace simulation {

/// The records of pointer tokens. They are a base of their own so that they outlive the proactor.
struct record_shelf {
    struct record {
        record();

        std::optional<witness> user;
        act::operation<std::string> operation;
    };

    std::array<record, 6> records;
};

/// Starts every kind of operation, under every kind of token and owner, and cancels some.
class client final : private record_shelf, public process {
public:
    client(stage& on, std::size_t index);

    void work() override;
    void replace_part() override;
    void cancel_all();
    /// Makes a call on each connection, which must succeed.
    void probe();

private:
    static constexpr std::chrono::milliseconds partition_patience{40};

    struct steps {
        static std::string make() { return {}; }
        static void evaluate(std::string& /*all*/, const char& /*each*/,
                             const std::string& /*text*/)
        {
        }
        static void merge(std::string& all, std::string&& later) { all += later; }
    };

    using joiner = act::reduce::handler<decltype(&steps::make), decltype(&steps::evaluate),
                                        decltype(&steps::merge)>;

    // Operations (client_operations.cpp)

    void start_timer();
    void use_service();
    void call();
    void call_annex();
    void call_in_coroutine();
    void call_repeatedly();
    void read_stream();
    void subscribe();
    void reduce();
    void submit_job();
    void take_result(const act::reference_event<std::string>& done);

    // Their owners (client.cpp)

    void open_annex();
    void cancel_one();
    void cancel(operation_id id);
    void pause_one();
    void end_group();

    /// With a random deadline, parent and group.
    [[nodiscard]] terms any_terms(std::string_view kind);
    [[nodiscard]] act::options options_for(const terms& agreed);
    [[nodiscard]] const act::rpc::client& any_peer() { return random_.pick(peers_); }
    [[nodiscard]] const act::rpc::client& any_back_end() { return peers_[random_.below(2)]; }
    [[nodiscard]] operation_id any_recent();
    [[nodiscard]] record* free_record();
    void started(operation_id id, act::token token);

    /// Calls `start(text, tag)`, with the tag of an index or a pointer token.
    template <class Start>
    void launch(terms agreed, Start start, act::clock::duration time_to_let_go = {})
    {
        record* const lent = random_.chance(0.25) ? free_record() : nullptr;
        if (lent != nullptr) {
            agreed.by_pointer = true;
            agreed.held_for = time_to_let_go;
        }
        witness seen = watch(agreed);
        const operation_id id = seen.id();
        const std::string& text = stage_.book.text_of(id);
        if (lent != nullptr) {
            lent->user.emplace(std::move(seen));
            started(id, start(text, loop_.by_pointer(lent->operation, options_for(agreed))));
        } else {
            started(id, start(text, loop_.by_index(std::move(seen), options_for(agreed))));
        }
    }

    act::sim::faulty_service service_;
    act::timer_service timers_;
    /// The two back ends, and then a gateway.
    std::array<act::rpc::client, 3> peers_;
    std::optional<annex<act::rpc::client>> annex_;
    act::reduce::reducer<joiner> reducer_;
    act::rpc::job_consumer consumer_;
    std::map<operation_id, witness> jobs_;
    std::set<operation_id> inherited_jobs_;
    act::registration results_;
    std::vector<operation_id> operations_;
    std::optional<act::group> group_;
};

} // namespace simulation
