#pragma once

#include "stage.hpp"

#include <string>
#include <utility>

namespace simulation {

/// The handler of one operation, which reports its events and its own destruction to the ledger.
class witness {
public:
    witness(stage& on, process_id owner, const terms& agreed)
        : stage_{&on}, id_{on.book.open(owner, agreed)}
    {
    }

    witness(witness&& other) noexcept
        : stage_{other.stage_},
          id_{other.id_},
          is_original_{std::exchange(other.is_original_, false)}
    {
    }

    ~witness()
    {
        if (is_original_) {
            stage_->book.handler_destroyed(id_);
        }
    }

    [[nodiscard]] operation_id id() const noexcept { return id_; }

    void operator()(const act::event<std::string>& got) const { report(got, &got.value); }
    void operator()(const act::event<void>& got) const { report(got, nullptr); }

private:
    void report(const auto& got, const std::string* value) const
    {
        got.more ? stage_->book.item(id_, got.token, value)
                 : stage_->book.ended(id_, got.token, got.error, value);
        stage_->interrupt();
    }

    stage* stage_;
    operation_id id_;
    bool is_original_ = true;
};

} // namespace simulation
