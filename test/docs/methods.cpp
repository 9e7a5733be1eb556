#include "context.hpp"

#include <optional>

namespace manual::methods_page {

#include "methods/declared_methods.inc"

coroutine show_declared_methods()
{
#include "methods/declared_methods_2.inc"
}

#include "methods/changing_a_method.inc"
#include "methods/changing_a_struct.inc"

} // namespace manual::methods_page
