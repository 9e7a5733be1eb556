#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace act::rpc::detail {

/// A copy of a method's name, for a call that starts later. Asio moves it twice on the way to a
/// coroutine's frame, and each move of a short `std::string` would be a call to memcpy.
class kept_name {
public:
    [[gnu::always_inline]] explicit kept_name(std::string_view name) : size_{name.size()}
    {
        if (name.size() <= short_.size()) [[likely]] {
            name.copy(short_.data(), name.size());
        } else {
            long_ = std::make_shared<const std::string>(name);
        }
    }

    operator std::string_view() const noexcept
    {
        return {size_ <= short_.size() ? short_.data() : long_->data(), size_};
    }

private:
    std::array<char, 16> short_{};
    std::size_t size_;
    std::shared_ptr<const std::string> long_;
};

} // namespace act::rpc::detail
