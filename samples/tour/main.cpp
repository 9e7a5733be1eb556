// Tagged calls go from a client, through a gateway, to two back ends, and come back.

#include "race.hpp"
#include "servers.hpp"
#include "story.hpp"
#include "support/command_line.hpp"

namespace {

void run(int rounds)
{
    const tour::running<tour::back_end> stock;
    const tour::running<tour::back_end> prices;
    const tour::running<tour::gateway> gateway{stock.address(), prices.address()};
    fmt::print("client -> gateway {} -> stock {}, prices {}\n", gateway.address(), stock.address(),
               prices.address());

    tour::story story{gateway.address()};
    story.out_of_order();
    story.late_reply();
    story.cancel();
    story.altered_reference();
    story.summary();
    if (rounds > 0) {
        tour::race(stock.address(), rounds);
    }
}

} // namespace

int main(int argc, char** argv)
{
    int rounds = 4;
    return sample::command_line{"tour",
                                "Shows and checks what tokens do, then races them against threads."}
        .option("rounds", "Rounds of the race, or 0 for none", rounds, 0, 100)
        .run(argc, argv, [&] { run(rounds); });
}
