// Typed decoding, held against msgpack-cxx's adaptors.

#include "support/catalogue.hpp"
#include "support/require.hpp"
#include "targets.hpp"

#include <act/rpc/detail/encoding/scanner.hpp>

namespace act::fuzz {

void decode_typed(std::string_view input)
{
    const frame found = rpc::detail::scanner{rpc::detail::scanner::bounds::of({})}.scan(input);
    if (found.what != frame::kind::message) {
        return;
    }
    input = input.substr(0, found.size);
    const std::vector<char> exact(input.begin(), input.end()); // So that ASan sees an overrun.
    const auto ours = read_by_act(rpc::value_view::trust({exact.data(), exact.size()}));
    if (!ours) {
        return;
    }
    require(read_by_act(ours->view()) == ours, "what was read is read the same once it is packed");
    // msgpack-cxx refuses a struct's key that is not a string, where act ignores it.
    const auto theirs = read_by_msgpack(input);
    require(!theirs || theirs == ours, "what both take, they read alike");
}

} // namespace act::fuzz
