#pragma once

#include "files/cached_file.hpp"
#include "harness/trial.hpp"

namespace bench::files {

// Each keeps `shape.in_flight` reads going until the trial ends.

void act_on_ring(trial& run, load shape);
void act_on_threads(trial& run, load shape);
void asio_one_object(trial& run, load shape);
void asio_object_per_read(trial& run, load shape);
void libuv(trial& run, load shape);

} // namespace bench::files
