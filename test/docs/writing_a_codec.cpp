#include "context.hpp"

#include <stdexcept>

namespace manual::writing_a_codec_page {

handler<std::string> on_reply;

#include "writing_a_codec/writing_a_codec.inc"

coroutine show_writing_a_codec_2()
{
#include "writing_a_codec/writing_a_codec_2.inc"
}

} // namespace manual::writing_a_codec_page
