#pragma once

// A request is encoded on the loop, when its call starts. If that happens later, the request is
// deep-copied: each view in the copy points to a copy of the bytes.

#include <act/channel/detail/borrowed.hpp>
#include <act/channel/detail/made_from.hpp>
#include <act/channel/detail/struct_members.hpp>
#include <act/proactor/tags.hpp>

#include <array>
#include <concepts>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

namespace act::detail {

template <class T>
inline constexpr bool is_plain_span = false;

template <class T, std::size_t Extent>
inline constexpr bool is_plain_span<std::span<T, Extent>> = std::is_trivially_copyable_v<T>;

template <class T>
concept c_string = std::same_as<T, const char*> || std::same_as<T, char*>;

/// A container or a `std::array`. The elements of another range may be the caller's.
template <class T>
concept owning_range =
    std::ranges::range<T> && !std::ranges::view<T> &&
    (requires { typename T::allocator_type; } || requires { std::tuple_size<T>::value; });

/// Owns the bytes that the views of one request point to.
class view_store {
public:
    /// Points each view in `part` at a copy. `Depth` ends the search in a type that is recursive.
    template <int Depth = 6, class T>
    void adopt([[maybe_unused]] T& part)
    {
        if constexpr (Depth == 0 || std::is_const_v<T> || std::is_scalar_v<T> ||
                      made_from<T, std::basic_string>) {
            return;
        } else if constexpr (std::same_as<T, std::string_view>) {
            part = {copy(std::span{part}).data(), part.size()};
        } else if constexpr (is_plain_span<T>) {
            auto copied = copy(part);
            adopt_each<Depth>(copied);
            part = T{copied.data(), copied.size()};
        } else if constexpr (owning_range<T>) {
            adopt_each<Depth>(part);
        } else if constexpr (made_from<T, std::optional>) {
            if (part) {
                adopt<Depth - 1>(*part);
            }
        } else if constexpr (made_from<T, std::variant>) {
            std::visit([this](auto& chosen) { this->adopt<Depth - 1>(chosen); }, part);
        } else if constexpr (made_from<T, std::tuple, std::pair>) {
            [&]<std::size_t... Index>(std::index_sequence<Index...>) {
                (this->adopt_element<Depth, Index>(part), ...);
            }(std::make_index_sequence<std::tuple_size_v<T>>{});
        } else if constexpr (std::is_move_assignable_v<T> && member_count<T>() != 0) {
            // It can be assigned, so no member is a constant or a reference.
            const auto members =
                member_addresses(part, std::integral_constant<std::size_t, member_count<T>()>{});
            std::apply([this](auto*... each) { (this->adopt_member<Depth>(each), ...); }, members);
        }
    }

    /// For a pointer that is known to be a C string. One in a struct may have its length beside it.
    template <c_string Text>
    void adopt_text(Text& text)
    {
        if (text != nullptr) {
            text = copy(std::span{text, std::strlen(text) + 1}).data();
        }
    }

private:
    struct block {
        // NOLINTNEXTLINE(*-member-init): the room is written before it is read.
        block() : memory{first.data(), first.size()} {}

        std::array<std::byte, 256> first;
        std::pmr::monotonic_buffer_resource memory;
    };

    template <int Depth, class Range>
    void adopt_each([[maybe_unused]] Range& range)
    {
        using element = std::ranges::range_value_t<Range>;
        if constexpr (std::is_class_v<element> &&
                      std::same_as<std::ranges::range_reference_t<Range>, element&>) {
            for (element& each : range) {
                adopt<Depth - 1>(each);
            }
        }
    }

    template <int Depth, std::size_t Index, class Tuple>
    void adopt_element([[maybe_unused]] Tuple& whole)
    {
        if constexpr (!std::is_reference_v<std::tuple_element_t<Index, Tuple>>) {
            adopt<Depth - 1>(std::get<Index>(whole));
        }
    }

    template <int Depth, class T>
    void adopt_member([[maybe_unused]] const T* member)
    {
        if constexpr (std::is_class_v<T>) {
            adopt<Depth - 1>(*const_cast<T*>(member)); // NOLINT(*-const-cast): it is in the copy.
        }
    }

    template <class T, std::size_t Extent>
    std::span<std::remove_const_t<T>> copy(std::span<T, Extent> viewed)
    {
        if (!block_) {
            block_ = std::make_shared<block>();
        }
        auto* const first = std::pmr::polymorphic_allocator<>{&block_->memory}
                                .allocate_object<std::remove_const_t<T>>(viewed.size());
        std::uninitialized_copy(viewed.begin(), viewed.end(), first);
        return {first, viewed.size()};
    }

    std::shared_ptr<block> block_;
};

template <class Request>
class kept_request {
public:
    explicit kept_request(Request given) : request_(std::move(given))
    {
        if constexpr (c_string<Request>) {
            views_.adopt_text(request_);
        } else {
            views_.adopt(request_);
        }
    }

    [[nodiscard]] const Request& get() const noexcept { return request_; }

private:
    Request request_;
    view_store views_;
};

template <class Request>
const Request& content_of(const kept_request<Request>& given) noexcept
{
    return given.get();
}

/// What `channel::async_call` passes on. A request that cannot be copied is left as it is.
template <class Token, class Request,
          class Copy = std::decay_t<const std::remove_reference_t<Request>>>
using request_for =
    std::conditional_t<!starts_at_once<Token> && std::is_constructible_v<Copy, Request>,
                       kept_for<Token, Request, kept_request<Copy>>, Request&&>;

} // namespace act::detail
