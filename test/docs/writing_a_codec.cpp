#include "context.hpp"

#include <stdexcept>

namespace manual::writing_a_codec_page {

handler<std::string> on_reply;

#include "writing_a_codec/writing_a_codec.inc"

#include "writing_a_codec/logins_and_state.inc"

coroutine show_writing_a_codec_2()
{
#include "writing_a_codec/writing_a_codec_2.inc"
}

void show_a_login()
{
    const act::channel<login_codec> lines{loop, "127.0.0.1:7000"};
}

} // namespace manual::writing_a_codec_page
