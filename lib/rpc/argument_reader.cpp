#include <act/rpc/detail/argument_reader.hpp>
#include <act/rpc/detail/method_table.hpp>

#include <fmt/format.h>

#include <system_error>

namespace act::rpc::detail {

void argument_reader::throw_wrong_count(std::size_t least, std::size_t most) const
{
    const reader given{call_.params.bytes()};
    const head params = reader{given}.step();
    const std::string expected = least == most
                                     ? fmt::format("{} argument{}", most, most == 1 ? "" : "s")
                                     : fmt::format("{} to {} arguments", least, most);
    const std::string problem =
        params.type == msgpack::type::ARRAY
            ? fmt::format("takes {}, not {}", expected, params.number)
            : fmt::format("takes an array of arguments, not {}", describe(given.position()));
    throw explain(errc::bad_arguments, fmt::format("{} {}", quote_name(call_.method), problem));
}

void argument_reader::throw_wrong_type(const mismatch& wrong) const
{
    throw explain(errc::bad_arguments,
                  wrong.about(fmt::format("argument {} of {}", count_, quote_name(call_.method))));
}

} // namespace act::rpc::detail
