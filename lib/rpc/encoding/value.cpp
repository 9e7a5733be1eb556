#include <act/rpc/detail/encoding/scanner.hpp>
#include <act/rpc/value.hpp>

#include <sstream>

namespace act::rpc {

std::string value_view::to_string() const
{
    detail::arena memory;
    std::ostringstream text;
    text << detail::reader{bytes_}.object(memory);
    return std::move(text).str();
}

value value::parse(std::string_view bytes)
{
    const frame found = detail::scanner{detail::scanner::bounds::of({})}.scan(bytes);
    if (found.what == frame::kind::invalid) {
        throw explain(found.fault, found.cause);
    }
    if (found.what == frame::kind::incomplete || found.size != bytes.size()) {
        throw explain(errc::malformed, "not exactly one MessagePack value");
    }
    return value{value_view::trust(bytes)};
}

} // namespace act::rpc
