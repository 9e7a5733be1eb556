#pragma once

namespace bench::heap {

/// Calls of `operator new` and `aligned_alloc` so far, on all threads.
double allocations();

/// Bytes now held from the allocator by any means, with its own overhead for each block.
double bytes_in_use();

} // namespace bench::heap
