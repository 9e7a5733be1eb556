#include <act/core/detail/observation.hpp>

#include <algorithm>

namespace act::detail {

void operation_name::assign(label literal, std::string_view text) noexcept
{
    literal_ = literal;
    size_ = static_cast<std::uint8_t>(text.copy(text_.data(), max_text));
    if (text.size() > max_text) {
        std::fill_n(text_.rbegin(), 3, '.');
    }
}

void operation_name::append_to(std::string& out) const
{
    out.append(literal_.text()).append(text());
}

std::string operation_name::to_string() const
{
    std::string whole;
    append_to(whole);
    return whole;
}

} // namespace act::detail
