#include "support/catch.hpp"

#include <act/core/error.hpp>

#include <set>
#include <stdexcept>
#include <string>

namespace act::test {

TEST_CASE("each kind of error has its own message, and equals its standard condition")
{
    std::set<std::string> messages;
    constexpr auto last = static_cast<std::size_t>(errc::no_responders);
    for (std::size_t value = 1; value <= last; ++value) {
        const std::error_code error = static_cast<errc>(value);
        CHECK(kind_of(error) == static_cast<errc>(value));
        messages.insert(error.message());
    }
    CHECK(messages.size() == last);
    CHECK(make_error_code(errc::timed_out) == std::errc::timed_out);
    CHECK(make_error_code(errc::cancelled) == std::errc::operation_canceled);
    CHECK(make_error_code(errc::disconnected) == std::errc::not_connected);
    CHECK(std::make_error_code(std::errc::io_error) != errc::failed);
    CHECK(std::error_code{} != errc::failed);
    CHECK(std::error_code{63, error_category()}.message() == "act error 63");
}

TEST_CASE("an explained error keeps its kind for ever, and its text within bounds")
{
    const std::error_code error = explain(errc::timed_out, "the disk is slow");
    CHECK(error == errc::timed_out);
    CHECK(error == std::errc::timed_out);
    CHECK(error != errc::cancelled);
    CHECK(explain(errc::failed, "").message() == "failed");

    for (int count = 0; count < 70'000; ++count) {
        static_cast<void>(explain(errc::failed, "a burst of one error"));
    }
    CHECK(error.message() == "the disk is slow");

    const std::string padding(100'000, ' ');
    CHECK(explain(errc::failed, padding).message().size() == 65'536);
    for (int count = 0; count < 300; ++count) {
        static_cast<void>(explain(errc::failed, std::to_string(count) + padding));
    }
    CHECK(error.message() == "timed out");
    CHECK(error == errc::timed_out);
}

TEST_CASE("an exception survives the trip through an error code")
{
    const std::error_code error = to_error(std::make_exception_ptr(std::out_of_range{"row 7"}));
    CHECK(error == errc::failed);
    CHECK(error.message() == "row 7");
    CHECK_THROWS_AS(std::rethrow_exception(to_exception(error)), std::out_of_range);
    CHECK(to_error(to_exception(errc::overloaded)) == errc::overloaded);
    CHECK(to_error(std::make_exception_ptr(7)) == errc::failed);
    CHECK_FALSE(to_error(nullptr));
    CHECK_FALSE(to_exception({}));
}

} // namespace act::test
