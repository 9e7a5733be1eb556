#include "context.hpp"

namespace manual::references_page {

extern act::registry registry;
extern std::string text;
void send(std::string_view text);

void show_references()
{
#include "references/references.inc"
}

void show_references_2()
{
#include "references/references_2.inc"
}

void show_values_off_the_wire(act::registration& orders, const msgpack::object_handle& unpacked)
{
#include "references/values_off_the_wire.inc"
}

void show_keys_and_restarts(const std::string& current_key, const std::string& previous_key,
                            const std::string& next_key)
{
#include "references/keys_and_restarts.inc"
}

} // namespace manual::references_page
