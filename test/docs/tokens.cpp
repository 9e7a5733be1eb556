#include "context.hpp"

namespace manual::tokens_page {

void show_tokens()
{
#include "tokens/tokens.inc"
}

coroutine show_options()
{
#include "tokens/options.inc"
}

coroutine show_asios_conventions()
{
#include "tokens/asios_conventions.inc"
}

void show_tags_on_asios_operations()
{
#include "tokens/tags_on_asios_operations.inc"
}

} // namespace manual::tokens_page
