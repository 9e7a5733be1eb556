#include "context.hpp"

#include <act/inspect.hpp>

namespace manual::inspection_page {

#include "inspection/several_threads.inc"

} // namespace manual::inspection_page
