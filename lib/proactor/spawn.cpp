#include <act/proactor/spawn.hpp>

#include ACT_ASIO_HEADER(this_coro.hpp)

namespace act {

asio::awaitable<token> this_operation()
{
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    const detail::asio_scope* const scope = detail::scope_of(executor);
    co_return scope != nullptr ? scope->adopter() : token{};
}

} // namespace act
