#include "context.hpp"

#include "../../samples/codecs/redis.hpp"

#include <act/channel/channel.hpp>

#include <functional>

namespace manual::orders_page {

#include "orders/declare_the_methods.inc"

#include "orders/connect_to_what_is_behind_it.inc"

#include "orders/write_the_logic.inc"

#include "orders/log_and_authenticate.inc"

#include "orders/bind_the_methods.inc"

namespace orders = orders_page;

#include "orders/call_it.inc"

} // namespace manual::orders_page
