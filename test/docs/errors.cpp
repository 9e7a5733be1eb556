#include "context.hpp"

namespace manual::errors_page {

enum class shop_error { out_of_stock = 1 };

const std::error_category& shop_category();
std::error_code make_error_code(shop_error code);

} // namespace manual::errors_page

template <>
struct std::is_error_code_enum<manual::errors_page::shop_error> : std::true_type {};

namespace manual::errors_page {

void show_errors(const std::map<int, std::string>& orders)
{
#include "errors/errors_of_remote_calls.inc"
#include "errors/unexpected_exceptions.inc"
#include "errors/your_own_category_and_details.inc"
}

} // namespace manual::errors_page
