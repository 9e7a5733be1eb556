#pragma once

#include <atomic>

namespace act::test {

/// Keeps jobs on their threads until the test lets them go.
class gate {
public:
    void pass()
    {
        ++arrived_;
        open_.wait(false);
    }

    void open()
    {
        open_ = true;
        open_.notify_all();
    }

    [[nodiscard]] int arrived() const { return arrived_; }

private:
    std::atomic<int> arrived_ = 0;
    std::atomic<bool> open_ = false;
};

} // namespace act::test
