#include <act/proactor/detail/build_check.hpp>

namespace act::build {

const char ACT_DETAIL_ASIO = 0;
const char ACT_DETAIL_HANDLER_TRACKING = 0;
const char ACT_DETAIL_BUFFER_DEBUGGING = 0;
const char ACT_DETAIL_DEBUG_MODE = 0;

} // namespace act::build
