#include "nats/subject.hpp"

#include "reference/base64url.hpp"

#include <act/core/error.hpp>
#include <act/rpc/detail/method_table.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace act::nats::detail {
namespace {

const char* fault_in_subject(std::string_view subject)
{
    if (subject.size() > max_subject) {
        return "it is over 1024 bytes";
    }
    if (std::ranges::any_of(subject, [](unsigned char c) { return c <= ' ' || c == 0x7f; })) {
        return "it has a space or a control character";
    }
    for (std::size_t start = 0; start <= subject.size();) {
        const std::string_view token = subject.substr(start, subject.find('.', start) - start);
        if (token.empty()) {
            return "it has an empty token";
        }
        if (token == "*" || token == ">") {
            return "it has a wildcard";
        }
        start += token.size() + 1;
    }
    return nullptr;
}

} // namespace

act::error check_subject(std::string_view subject)
{
    const char* const fault = fault_in_subject(subject);
    return fault == nullptr
               ? act::error{}
               : explain(errc::bad_arguments, fmt::format("bad subject {}: {}",
                                                          rpc::detail::quote_name(subject), fault));
}

std::string valid_subject(std::string subject)
{
    if (const act::error fault = check_subject(subject)) {
        throw std::invalid_argument{fault.message()};
    }
    return subject;
}

std::string random_name(const issuer& loop, std::size_t size)
{
    std::string bytes(size, '\0');
    loop.fill_random(std::as_writable_bytes(std::span{bytes}));
    std::string name;
    act::detail::append_base64url(name, bytes);
    return name;
}

} // namespace act::nats::detail
