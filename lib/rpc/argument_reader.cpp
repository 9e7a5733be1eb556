#include <act/rpc/detail/argument_reader.hpp>
#include <act/rpc/detail/method_table.hpp>

#include <fmt/format.h>

#include <system_error>

namespace act::rpc::detail {

void argument_reader::throw_wrong_count(std::optional<std::size_t> expected) const
{
    const reader given{call_.params.bytes()};
    const head params = reader{given}.step();
    const std::string problem =
        params.type == msgpack::type::ARRAY
            ? fmt::format("takes {} argument{}, not {}", expected.value_or(0),
                          expected == 1 ? "" : "s", params.number)
            : fmt::format("takes an array of arguments, not {}", describe(given.position()));
    throw explain(errc::bad_arguments, fmt::format("{} {}", quote_name(call_.method), problem));
}

void argument_reader::throw_wrong_type(const mismatch& wrong) const
{
    throw explain(errc::bad_arguments,
                  wrong.about(fmt::format("argument {} of {}", count_, quote_name(call_.method))));
}

} // namespace act::rpc::detail
