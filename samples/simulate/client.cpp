// How a client's operations are owned, and stopped.

#include "client.hpp"

#include <algorithm>

namespace simulation {

record_shelf::record::record()
    : operation{[this](const act::event<std::string>& got) {
          if (got.more) {
              (*user)(got);
              return;
          }
          const witness last = std::move(*user); // The record may be used again at once.
          last(got);
      }}
{
}

client::client(stage& on, std::size_t index)
    : process{on, client_hosts.at(index)},
      service_{on.world, loop_, on.given.service},
      timers_{loop_},
      peers_{{{loop_, address_of(back_end_hosts[0]), rpc_options()},
              {loop_, address_of(back_end_hosts[1]), rpc_options()},
              {loop_, address_of(gateway_hosts.at(index)), rpc_options()}}},
      reducer_{loop_, {"join", &steps::make, &steps::evaluate, &steps::merge}},
      // The key is the host's, so results can reach the process that comes after this one.
      consumer_{loop_,
                {.address = address_of(host_).to_string(),
                 .keys = {host_ + " has a key that is no secret"}}},
      results_{consumer_.add<std::string>(
          "results", [this](const act::reference_event<std::string>& done) { take_result(done); })},
      group_{std::in_place, loop_}
{
    open_annex();
    consumer_.receive_on(server_);
    const std::vector replicas{&peers_[0], &peers_[1]};
    for (act::rpc::client* const direct : replicas) {
        count_closes(*direct);
        consumer_.receive_on(*direct);
        direct->bind("now", [](std::string text) { return text; });
    }
    reducer_.add_replicas("head", replicas, act::reduce::fail_over(2, partition_patience));
    reducer_.add_remote("tail", peers_[2]);
}

void client::open_annex()
{
    annex_.emplace(stage_, loop_, annex_of(random_.pick(back_end_hosts)), rpc_options());
}

void client::replace_part()
{
    stage_.book.event("move", "destroy a client", host_);
    open_annex();
}

void client::work()
{
    static constexpr std::array choices{&client::start_timer,
                                        &client::use_service,
                                        &client::use_service,
                                        &client::call,
                                        &client::call,
                                        &client::call,
                                        &client::call,
                                        &client::call_annex,
                                        &client::call_annex,
                                        &client::call_in_coroutine,
                                        &client::call_repeatedly,
                                        &client::read_stream,
                                        &client::subscribe,
                                        &client::reduce,
                                        &client::submit_job,
                                        &client::cancel_one,
                                        &client::cancel_one,
                                        &client::cancel_one,
                                        &client::pause_one};
    (this->*(random_.chance(0.02) ? &client::end_group : random_.pick(choices)))();
}

terms client::any_terms(std::string_view kind)
{
    terms agreed{.kind = kind};
    if (random_.chance(0.75)) {
        agreed.timeout = random_.between(0s, random_.chance(0.4) ? 15ms : 400ms);
    }
    if (!operations_.empty() && random_.chance(0.2)) {
        const operation_id parent = any_recent();
        // The token of a pointer operation that has ended may be another's by now.
        if (stage_.book.token_of(parent) &&
            (stage_.book.is_open(parent) || !stage_.book.terms_of(parent).by_pointer)) {
            agreed.parent = parent;
        }
    }
    agreed.in_group = random_.chance(0.3);
    agreed.size = random_.below(random_.chance(0.15) ? 3000 : 40);
    return agreed;
}

act::options client::options_for(const terms& agreed)
{
    return {.timeout = agreed.timeout,
            .parent = agreed.parent ? stage_.book.token_of(*agreed.parent) : act::token{},
            .group = agreed.in_group ? &*group_ : nullptr};
}

operation_id client::any_recent()
{
    const std::size_t reach = random_.chance(0.8) ? 4 : operations_.size();
    return operations_[operations_.size() - 1 - random_.below(std::min(reach, operations_.size()))];
}

client::record* client::free_record()
{
    const auto found = std::ranges::find_if(
        records, [](const record& each) { return !each.operation.in_flight(); });
    return found != records.end() ? &*found : nullptr;
}

void client::started(operation_id id, act::token token)
{
    stage_.book.started(id, token);
    operations_.push_back(id);
}

void client::cancel_one()
{
    if (!operations_.empty()) {
        cancel(any_recent());
    }
}

void client::cancel_all()
{
    for (const operation_id id : operations_) {
        if (stage_.book.is_open(id)) {
            cancel(id);
        }
    }
}

void client::cancel(operation_id id)
{
    ledger& book = stage_.book;
    if (!book.terms_of(id).by_pointer) {
        book.cancelled(id, loop_.cancel(book.token_of(id)));
        return;
    }
    for (record& each : records) {
        if (each.user && each.user->id() == id) {
            book.cancelled(id, each.operation.cancel());
        }
    }
}

void client::pause_one()
{
    if (operations_.empty()) {
        return;
    }
    const operation_id id = any_recent();
    const act::token paused = stage_.book.token_of(id);
    stage_.book.event("move", "pause", fmt::format("#{}", id));
    loop_.pause(paused);
    stage_.world.after(random_.between(0s, 100ms),
                       [loop = act::initiator{loop_}, paused] { loop.resume(paused); });
}

void client::end_group()
{
    if (random_.chance(0.5)) {
        stage_.book.event("move", "cancel a group", host_);
        stage_.book.group_cancelled(id_);
        group_->cancel();
    } else {
        stage_.book.event("move", "destroy a group", host_);
        stage_.book.group_destroyed(id_);
        group_.emplace(loop_);
    }
}

} // namespace simulation
