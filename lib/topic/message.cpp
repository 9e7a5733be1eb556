#include <act/topic/message.hpp>

#include <cstdlib>
#include <memory>

#include <cxxabi.h>

namespace act::detail {

std::string readable_name(const std::type_info& type)
{
    const std::unique_ptr<char, void (*)(void*)> name{
        abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free};
    return name ? name.get() : type.name();
}

} // namespace act::detail
