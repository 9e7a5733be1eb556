#pragma once

#include "calls/demand.hpp"
#include "calls/scenario.hpp"
#include "harness/trial.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace bench::calls {

/// A closed loop: each reply makes room for the next call, until the trial ends.
class window final : public demand {
public:
    window(trial& run, const scenario& setup) : run_{&run}, size_{setup.in_flight}
    {
        run.warm_up_for(size_);
        // Replies come in bursts, so whole windows are timed. Large calls can afford the clock.
        run.look_every(setup.size > 0 ? size_ : std::max<std::size_t>(size_, trial::usual_stride));
    }

    [[nodiscard]] std::size_t size() const { return size_; }

    void begin(const asio::any_io_executor& /*client*/, starter start) override
    {
        for (std::size_t place = 0; place < size_; ++place) {
            start(place);
        }
    }

private:
    next after(std::uint64_t /*call*/) override
    {
        return run_->count() ? next::call_now : next::nothing;
    }

    trial* run_;
    std::size_t size_;
};

} // namespace bench::calls
