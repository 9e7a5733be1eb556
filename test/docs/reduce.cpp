#include "context.hpp"

#include <act/reduce.hpp>

namespace manual::reduce_page {

struct cart {
    std::string country;
    std::vector<int> items;
};

std::vector<cart> load();
handler<std::size_t> on_counted;
extern act::rpc::client east_client, west_client, spare_client;

void show_reduce()
{
#include "reduce/parallel_reduce.inc"
#include "reduce/workers.inc"
}

} // namespace manual::reduce_page
