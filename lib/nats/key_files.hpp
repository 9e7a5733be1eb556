// Files with keys are read here, at each attempt. nats.c would not say which file is garbled, and
// would send all of one that has no JWT to the server, seed included.
#pragma once

#include "nats/server_pool.hpp"

#include <string>

namespace act::nats::detail {

/// Sets up a login by NKey or `.creds` file, if `given` has one. `settings` then points into
/// `key_file`. Throws `std::invalid_argument`.
void set_keys(natsOptions* settings, const credentials& given, std::string& key_file);

} // namespace act::nats::detail
