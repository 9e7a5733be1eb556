// Tagged calls go from a client, through a gateway, to two back ends, and come back.

#include "race.hpp"
#include "servers.hpp"
#include "story.hpp"
#include "support/command_line.hpp"
#include "support/inspection.hpp"

#include <array>
#include <string>

namespace {

void tell(tour::story& story)
{
    story.out_of_order();
    story.late_reply();
    story.cancel();
    story.altered_reference();
    story.summary();
}

act::inspector_options traced_as(const char* name)
{
    return {.name = name, .trace_capacity = sample::trace_capacity};
}

void run(int rounds, const std::string& trace_file)
{
    tour::running<tour::back_end> stock;
    tour::running<tour::back_end> prices;
    tour::running<tour::gateway> gateway{stock.address(), prices.address()};
    fmt::print("client -> gateway {} -> stock {}, prices {}\n", gateway.address(), stock.address(),
               prices.address());

    tour::story story{gateway.address()};
    if (trace_file.empty()) {
        tell(story);
    } else { // The race is left out, so that it is not slowed.
        const act::inspector client{story.loop(), traced_as("client")};
        gateway.start_trace(traced_as("gateway"));
        stock.start_trace(traced_as("stock"));
        prices.start_trace(traced_as("prices"));
        tell(story);
        const std::array traces{client.trace(), gateway.stop_trace(), stock.stop_trace(),
                                prices.stop_trace()};
        sample::write_trace(trace_file, traces, "tour");
        fmt::print("\n   the trace is in {}: open it at https://ui.perfetto.dev\n", trace_file);
    }
    if (rounds > 0) {
        tour::race(stock.address(), rounds);
    }
}

} // namespace

int main(int argc, char** argv)
{
    int rounds = 4;
    std::string trace_file;
    return sample::command_line{"tour",
                                "Shows and checks what tokens do, then races them against threads."}
        .option("rounds", "Rounds of the race, or 0 for none", rounds, 0, 100)
        .option("trace", "File to write a trace to, for Perfetto", trace_file)
        .run(argc, argv, [&] { run(rounds, trace_file); });
}
