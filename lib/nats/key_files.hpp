// Files with keys are read here, at each attempt. nats.c would not say which file is garbled, and
// would send all of one that has no JWT to the server, seed included.
#pragma once

#include "nats/server_pool.hpp"

#include <string>

namespace act::nats::detail {

/// nats.c 3.4.1 takes a signature that starts with a zero byte for none, and so fails one login in
/// 256. Such an attempt ends with this text instead, and the next has another nonce to sign.
inline constexpr const char* unlucky_nonce = "nats.c cannot send the signature of this nonce";

/// Sets up a login by NKey or `.creds` file, if `given` has one. `settings` then points into
/// `key_file`. Throws `std::invalid_argument`.
void set_keys(natsOptions* settings, const credentials& given, std::string& key_file);

} // namespace act::nats::detail
