#include <act/rpc/detail/payload.hpp>

#include <fmt/format.h>

namespace act::rpc::detail {

void throw_not_an_array()
{
    throw explain(errc::bad_arguments,
                  "the arguments must pack as an array: put them in a std::tuple");
}

void throw_bad_result(const char* result, const mismatch& wrong)
{
    if (wrong.has_path()) {
        throw explain(errc::bad_result, wrong.about("the result"));
    }
    throw explain(errc::bad_result,
                  fmt::format("the result, {}, does not fit the type asked for", describe(result)));
}

} // namespace act::rpc::detail
