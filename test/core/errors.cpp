#include "support/catch.hpp"

#include "core/manual_loop.hpp"

#include <act/core/error.hpp>

#include <asio/error.hpp>

#include <set>
#include <stdexcept>
#include <string>

namespace act::test {

TEST_CASE("each kind of error has its own message, and equals its standard condition")
{
    std::set<std::string> messages;
    constexpr auto last = static_cast<std::size_t>(errc::dependency_down);
    for (std::size_t value = 1; value <= last; ++value) {
        const act::error error = static_cast<errc>(value);
        CHECK(kind_of(error) == static_cast<errc>(value));
        messages.insert(error.message());
    }
    CHECK(messages.size() == last);
    CHECK(make_error_code(errc::timed_out) == std::errc::timed_out);
    CHECK(act::error{errc::cancelled} == std::errc::operation_canceled);
    CHECK(act::error{errc::cancelled}.message() == "cancelled");
    CHECK(make_error_code(errc::cancelled) == asio_error_code{asio::error::operation_aborted});
    CHECK(make_error_code(errc::disconnected) == std::errc::not_connected);
    CHECK(std::make_error_code(std::errc::io_error) != errc::failed);
    CHECK(std::error_code{} != errc::failed);
    CHECK(std::error_code{63, error_category()}.message() == "act error 63");
}

TEST_CASE("an explained error keeps its own text, and equals every other of its kind")
{
    const act::error error = explain(errc::timed_out, "the disk is slow");
    CHECK(error == errc::timed_out);
    CHECK(error == std::errc::timed_out);
    CHECK(error != errc::cancelled);
    CHECK(error == act::error{errc::timed_out, "the network is slow"});
    CHECK(error.value() == make_error_code(errc::timed_out).value());
    CHECK(explain(errc::failed, "").message() == "failed");

    const std::string padding(100'000, ' ');
    CHECK(explain(errc::failed, padding).message().size() == 65'536);
    for (int count = 0; count < 300; ++count) {
        static_cast<void>(explain(errc::timed_out, std::to_string(count) + padding));
    }
    CHECK(error.message() == "the disk is slow");
    CHECK(error.code().message() == "timed out");
}

TEST_CASE("an error that is overwritten through its base forgets its text")
{
    act::error error = explain(errc::failed, "the old text");
    static_cast<std::error_code&>(error) = errc::overloaded;
    CHECK(error.message() == "overloaded");
}

TEST_CASE("the text of an error is valid UTF-8, wherever it is cut")
{
    std::string euros;
    for (int count = 0; count < 30'000; ++count) {
        euros += "\u20ac";
    }
    CHECK(explain(errc::failed, euros).message() == euros.substr(0, 65'535));
    CHECK(explain(errc::failed, "a\xff\xe2\x82").message() == "a\ufffd\ufffd\ufffd");
}

TEST_CASE("an explained error can be thrown, as it is or in a system error")
{
    for (const std::exception_ptr& thrown :
         {std::make_exception_ptr(explain(errc::expired, "too late")),
          std::make_exception_ptr(asio_system_error{explain(errc::expired, "too late")}),
          std::make_exception_ptr(std::system_error{errc::expired, "too late"})}) {
        CHECK(to_error(thrown) == errc::expired);
        CHECK(to_error(thrown).message() == "too late");
    }
    CHECK(std::string{explain(errc::expired, "too late").what()} == "too late");
}

TEST_CASE_METHOD(manual_loop, "each of 100,000 failures in one turn has its own text")
{
    constexpr int count = 100'000;
    int right = 0;
    for (int index = 0; index < count; ++index) {
        const auto check = [&right, index](event<void> done) {
            right += done.error.message() == std::to_string(index) ? 1 : 0;
        };
        loop.start<void>(check).fail(explain(errc::failed, std::to_string(index)));
    }
    run();
    CHECK(right == count);
}

TEST_CASE_METHOD(manual_loop, "an exception dies with its event, or with an answer that came late")
{
    const auto witness = std::make_shared<int>();
    const auto failure = [&] { return to_error(std::make_exception_ptr(witness)); };
    loop.start<int>([](event<int> /*done*/) {}).fail(failure());
    ticket<int> late = loop.start<int>([](event<int> /*done*/) {});
    loop.cancel(late.token());
    std::move(late).fail(failure(), 1);
    CHECK(witness.use_count() == 3);
    run();
    CHECK(witness.use_count() == 1);
}

TEST_CASE("an exception survives the trip through an error")
{
    const act::error error = to_error(std::make_exception_ptr(std::out_of_range{"row 7"}));
    CHECK(error == errc::failed);
    CHECK(error.message() == "row 7");
    CHECK_THROWS_AS(std::rethrow_exception(to_exception(error)), std::out_of_range);
    CHECK(to_error(to_exception(errc::overloaded)) == errc::overloaded);
    CHECK(to_error(std::make_exception_ptr(7)) == errc::failed);
    CHECK_FALSE(to_error(nullptr));
    CHECK_FALSE(to_exception({}));
}

} // namespace act::test
