#pragma once

#include "harness/check.hpp"

#include <uv.h>

namespace bench {

/// A libuv loop for one trial.
class libuv_loop {
public:
    libuv_loop() { check(uv_loop_init(&loop_) == 0, "libuv cannot make a loop"); }
    libuv_loop(const libuv_loop&) = delete;
    libuv_loop& operator=(const libuv_loop&) = delete;
    ~libuv_loop() { uv_loop_close(&loop_); }

    [[nodiscard]] uv_loop_t* get() { return &loop_; }
    void run() { uv_run(&loop_, UV_RUN_DEFAULT); }

private:
    uv_loop_t loop_{};
};

} // namespace bench
