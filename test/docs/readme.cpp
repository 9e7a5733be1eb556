#include "context.hpp"

namespace manual::readme_page {

coroutine show_act_2()
{
#include "readme/act_2.inc"
}

} // namespace manual::readme_page
