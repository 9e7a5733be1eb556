#include "scenario.hpp"

#include "back_end.hpp"
#include "client.hpp"
#include "gateway.hpp"

#include <array>
#include <memory>

namespace simulation {
namespace {

class scenario {
public:
    scenario(std::uint64_t seed, tally& counts, bool verbose)
        : stage_{seed, counts, verbose}, counts_{counts}
    {
        stage_.interrupt = [this] {
            if (moves_left_ != 0 && random_.chance(0.15)) {
                counts_.count("move", "inside a handler");
                move();
            }
        };
    }

    void play()
    {
        try {
            start_missing();
            storm();
            recover();
            wind_up();
        } catch (const std::exception& escaped) {
            book_.breach(fmt::format("an exception escaped: {}", escaped.what()));
        }
        count_traffic();
    }

private:
    /// Two of each: back ends, gateways, clients.
    static constexpr std::size_t places = 6;
    static constexpr std::size_t first_gateway = 2;
    static constexpr std::size_t first_client = 4;

    /// Makes moves between any two turns or events, and now and then lets time pass.
    void storm()
    {
        while (moves_left_ != 0) {
            move();
            if (random_.chance(0.03)) {
                stage_.world.run_for(random_.between(0s, 300ms));
            } else if (random_.chance(0.7)) {
                std::uint64_t steps = random_.below(24);
                static_cast<void>(stage_.world.run_until([&] { return steps-- == 0; }, 20ms));
            }
        }
    }

    /// With the faults over, cancels must have reached every process, and every path must work.
    void recover()
    {
        stage_.net.heal();
        stage_.net.set_faults({});
        stage_.world.run_for(random_.between(0s, 200ms));
        for (std::size_t place = 0; place < places; ++place) {
            if (processes_[place] && !processes_[place]->is_serving()) {
                destroy(place);
            }
        }
        start_missing();
        for_each_client(&client::cancel_all);
        come_to_rest();
        check_idle();
        stage_.world.run_for(31s); // Until no client still takes a peer to be down.
        for_each_client(&client::probe);
        come_to_rest();
        check_idle();
    }

    void wind_up()
    {
        for (const auto& each : processes_) {
            each->shut_down();
        }
        come_to_rest();
        check_idle();
        for (std::size_t place = 0; place < places; ++place) {
            processes_[place]->check_disconnected();
            destroy(place);
        }
        come_to_rest();
        book_.check_no_handlers();
        if (stage_.net.stats().open != 0) {
            book_.breach("a connection was left open");
        }
        for (process_id id = 0; id < stage_.loop_states.size(); ++id) {
            if (!stage_.loop_states[id].expired()) {
                book_.breach(fmt::format("process {} left a ticket or a handle behind", id));
            }
        }
    }

    void move()
    {
        --moves_left_;
        if (random_.chance(stage_.given.upheaval)) {
            upset(random_.below(places));
            return;
        }
        const std::size_t place =
            random_.chance(0.1) ? random_.below(places) : first_client + random_.below(2);
        if (processes_[place]) {
            processes_[place]->work();
        }
        if (random_.chance(0.1)) {
            start_missing();
        }
    }

    void upset(std::size_t place)
    {
        if (!processes_[place]) {
            return;
        }
        process& victim = *processes_[place];
        const std::string& host = victim.host();
        const std::string other =
            random_.pick(random_.chance(0.7) ? back_end_hosts : gateway_hosts);
        switch (victim.is_serving() ? random_.below(11) : 0) {
        case 0:
            book_.event("move", "kill", host);
            destroy(place);
            break;
        case 1:
            book_.event("move", "crash", host);
            stage_.net.crash(host);
            destroy(place);
            break;
        case 2:
            book_.event("move", "shut down", host);
            victim.shut_down();
            replace_later(place);
            break;
        case 3:
            book_.event("move", "drain", host);
            victim.drain();
            replace_later(place);
            break;
        case 8:
        case 9:
        case 10:
            victim.replace_part();
            break;
        case 4:
        case 5:
            book_.event("move", "reset", host + ' ' + other);
            stage_.net.reset(host, other);
            break;
        default:
            book_.event("move", "partition", host + ' ' + other);
            stage_.net.partition(host, other);
            stage_.world.after(random_.between(0s, 1500ms),
                               [this, host, other] { stage_.net.heal(host, other); });
        }
    }

    void replace_later(std::size_t place)
    {
        stage_.world.after(random_.between(0s, 150ms), [this, place, id = processes_[place]->id()] {
            if (processes_[place] && processes_[place]->id() == id) {
                destroy(place);
                start_missing();
            }
        });
    }

    void start_missing()
    {
        for (std::size_t place = 0; place < places; ++place) {
            if (processes_[place]) {
                continue;
            }
            if (place >= first_client) {
                processes_[place] = std::make_unique<client>(stage_, place - first_client);
            } else if (place >= first_gateway) {
                processes_[place] = std::make_unique<gateway>(stage_, place - first_gateway);
            } else {
                processes_[place] = std::make_unique<back_end>(stage_, place);
            }
        }
    }

    void destroy(std::size_t place)
    {
        counts_.count("completion", "refused as stale", processes_[place]->stale_completions());
        book_.destroyed(processes_[place]->id());
        processes_[place].reset();
    }

    void for_each_client(void (client::*action)())
    {
        for (std::size_t place = first_client; place < places; ++place) {
            (static_cast<client&>(*processes_[place]).*action)();
        }
    }

    void come_to_rest()
    {
        std::uint64_t steps = 0;
        if (stage_.world.run_until([&] { return ++steps == 1'000'000; }, act::timeout::never())) {
            book_.breach("the processes never come to rest");
        }
    }

    void check_idle() const
    {
        book_.check_all_ended();
        for (const auto& each : processes_) {
            each->check_idle();
        }
    }

    void count_traffic() const
    {
        const act::sim::network_statistics& traffic = stage_.net.stats();
        counts_.count("network", "connections", traffic.accepted);
        counts_.count("network", "refusals", traffic.refused);
        counts_.count("network", "bytes", traffic.bytes);
        counts_.count("network", "splits", traffic.splits);
        counts_.count("network", "stalls", traffic.stalls);
        counts_.count("network", "resets", traffic.resets);
        counts_.count("network", "full buffers", traffic.waits);
        counts_.note({traffic.bytes, random_.bits()});
    }

    stage stage_;
    tally& counts_;
    ledger& book_ = stage_.book;
    act::sim::random_source& random_ = stage_.random;
    std::array<std::unique_ptr<process>, places> processes_;
    unsigned moves_left_ = 160;
};

} // namespace

void play(std::uint64_t seed, tally& counts, bool verbose)
{
    scenario{seed, counts, verbose}.play();
    counts.end_run();
}

} // namespace simulation
