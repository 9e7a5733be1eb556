// A call takes a dozen small blocks, most of them inside nghttp2, and a batch frees thousands at
// once. malloc's own cache keeps only seven of a size, so each thread keeps up to 2 MiB of them
// here.
#pragma once

#include <nghttp2/nghttp2.h>

#include <cstddef>

namespace act::grpc::detail {

/// Null if there is no memory. A block may be given back on any thread.
[[nodiscard]] void* take_block(std::size_t size) noexcept;
void give_block(void* block) noexcept;

[[nodiscard]] nghttp2_mem cached_memory() noexcept;

} // namespace act::grpc::detail
