// The input as a reference's text, as its cookie, and as edits to a genuine text.

#include "support/ledger.hpp"
#include "targets.hpp"

#include <act/proactor/proactor.hpp>
#include <act/reference/registry.hpp>

namespace act::fuzz {
namespace {

/// Each four bytes replace, insert or erase one character.
std::string edited(std::string text, std::string_view edits)
{
    for (edits = edits.substr(0, 16); edits.size() >= 4; edits.remove_prefix(4)) {
        const auto byte = [edits](std::size_t index) -> std::size_t {
            return static_cast<unsigned char>(edits[index]);
        };
        const std::size_t at = (byte(0) << 8U | byte(1)) % (text.size() + 1);
        text.replace(at, byte(2) & 1U, (byte(2) >> 1U) & 1U, edits[3]);
    }
    return text;
}

void require_refusal(registry& references, const reference& genuine, std::string_view text)
{
    const std::optional<reference> parsed = reference::parse(text);
    if (parsed) {
        require(text.find(parsed->text()) != std::string_view::npos &&
                    reference::parse(parsed->text()) == parsed,
                "a reference keeps its text");
    }
    if (parsed != genuine) {
        require(references.complete(text, 1) == errc::bad_reference &&
                    references.fail(text, errc::failed) == errc::bad_reference &&
                    references.token_of(text) == token{},
                "a text that was not sealed is refused");
    }
}

} // namespace

void open_reference(std::string_view input)
{
    asio::io_context io{1};
    proactor loop{io};
    const std::string address{input.substr(input.size() / 2, reference::max_address)};
    const std::string cookie{input.substr(0, reference::max_cookie)};
    registry references{loop, {.address = address}};
    ledger operations;
    const registration object = references.add<int>(
        "object", [&, count = operations.handler<int>()](const reference_event<int>& got) {
            require(got.value == 2 && got.cookie == cookie, "the object gets the genuine answer");
            count(got);
        });

    const reference genuine = references.issue("object", cookie);
    const reference parsed = reference::parse(genuine.text()).value();
    require(parsed.address() == address && parsed.name() == "object" && parsed.cookie() == cookie &&
                parsed.expiry() == genuine.expiry(),
            "a reference's text gives its fields back");

    require_refusal(references, genuine, input);
    require_refusal(references, genuine, edited(genuine.text(), input));
    require(!references.complete(genuine, 2), "a forgery does not use up the genuine reference");
    require(references.complete(genuine, 3) == errc::replayed, "a reference answers once");
    io.run();
    operations.require_all_ended(loop);
}

} // namespace act::fuzz
