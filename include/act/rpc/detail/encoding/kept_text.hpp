#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace act::rpc::detail {

/// A copy of a method's name or an argument, for a call that starts later. Asio moves it twice on
/// the way to a coroutine's frame, and each move of a short `std::string` would be a call to
/// memcpy.
template <std::size_t InlineSize>
class kept_text {
public:
    [[gnu::always_inline]] explicit kept_text(std::string_view text) : size_{text.size()}
    {
        if (text.size() <= short_.size()) [[likely]] {
            text.copy(short_.data(), text.size());
        } else {
            long_ = std::make_shared<const std::string>(text);
        }
    }

    operator std::string_view() const noexcept
    {
        return {size_ <= short_.size() ? short_.data() : long_->data(), size_};
    }

    template <class Packer>
    void msgpack_pack(Packer& out) const
    {
        out.pack(std::string_view{*this});
    }

private:
    std::array<char, InlineSize> short_{};
    std::size_t size_;
    std::shared_ptr<const std::string> long_;
};

} // namespace act::rpc::detail
