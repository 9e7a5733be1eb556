// The input as what a NATS server sends; and as one message: a line with its reply subject, lines
// of `NAME:VALUE`, an empty line, and its payload.

#include "nats/gap_finder.hpp"
#include "nats/participant.hpp"
#include "nats/reply_subject.hpp"
#include "nats/service_error.hpp"
#include "nats/topic_headers.hpp"
#include "support/require.hpp"
#include "support/unpack.hpp"
#include "targets.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace act::fuzz {
namespace {

namespace header = nats::detail::header;
using nats::detail::header_lines;

/// Removes from `text` all up to its first `end`, and gives what came before that.
std::string_view take_until(std::string_view& text, char end)
{
    const std::string_view taken = text.substr(0, text.find(end));
    text.remove_prefix(std::min(taken.size() + 1, text.size()));
    return taken;
}

/// Fixed, so that an input always does the same.
constexpr nats::detail::wall_time nats_now{std::chrono::seconds{1'800'000'000}};

/// Each operation is read alike, whatever follows it, and a message survives being sent on.
void check_stream(std::string_view input)
{
    using nats::detail::parse;
    const std::vector<char> exact(input.begin(), input.end()); // So that ASan sees an overrun.
    nats::detail::server_operation found;
    nats::detail::server_operation again;
    for (std::string_view rest{exact.data(), exact.size()};;) {
        const frame next = parse(rest, found);
        if (next.what != frame::kind::message) {
            require(next.what == frame::kind::invalid || next.size == 0 || next.size > rest.size(),
                    "what is incomplete needs more bytes");
            return;
        }
        require(next.size != 0 && next.size <= rest.size(), "an operation lies within its input");
        require(parse(rest.substr(0, next.size), again).size == next.size &&
                    parse(rest.substr(0, next.size - 1), again).what == frame::kind::incomplete,
                "an operation is whole with its last byte, and no sooner");
        if (found.delivered) {
            byte_buffer sent;
            nats::detail::write_message(sent, *found.delivered);
            // A server turns `PUB SUBJECT` into `MSG SUBJECT SID`.
            std::string passed_on{sent.view()};
            const std::size_t subject = passed_on.find(' ') + 1;
            passed_on.insert(subject + found.delivered->subject.size(), " 1");
            passed_on.replace(subject - 4, 3, "MSG");
            require(parse(passed_on, again).size == passed_on.size() && again.delivered &&
                        again.delivered->subject == found.delivered->subject &&
                        again.delivered->reply == found.delivered->reply &&
                        again.delivered->data == found.delivered->data,
                    "a message that is written is read back");
        }
        rest.remove_prefix(next.size);
    }
}

void check_foreign_subject(std::string_view text)
{
    using namespace std::chrono_literals;
    const std::vector<char> exact(text.begin(), text.end()); // So that ASan sees an overrun.
    const nats::detail::reply_subject subject{{exact.data(), exact.size()}};
    const timeout left = subject.time_left(0s, nats_now, 0s);
    const timeout journey = subject.transit_time(0s, nats_now);
    require(text.starts_with(subject.key()), "a key is the start of its subject");
    require(!subject.key().empty() || !subject.call(), "only a key names a call");
    if (subject.key().empty() || subject.key() == text) {
        require(!left.is_set() && journey == 0s, "without times it says nothing of a deadline");
    }
    require(journey.is_finite(), "any times give a length");
    require(subject.time_left(1s, nats_now, 0s).duration() <= left.duration(),
            "waiting adds no time");
    require(subject.time_left(0s, nats_now, timeout::never()).duration() >= left.duration(),
            "allowing for skew takes no time away");
}

void check_own_subject(std::string_view inbox, std::string_view numbers)
{
    using nats::detail::reply_subject;
    using std::chrono::milliseconds;
    using std::chrono::nanoseconds;
    struct {
        std::uint64_t id;
        std::uint32_t given, travelled;
    } chosen{};
    numbers.copy(reinterpret_cast<char*>(&chosen), sizeof chosen);

    const std::string key = [&] {
        std::string made = std::string{inbox} + '.';
        reply_subject::append_key(made, chosen.id);
        return made;
    }();
    const milliseconds given{chosen.given};
    std::string timed = key;
    reply_subject::append_times(timed, given, nats_now);
    for (const reply_subject subject : {reply_subject{key}, reply_subject{timed}}) {
        require(subject.key() == key && subject.call() == chosen.id,
                "a subject gives its call back, whatever the inbox");
    }

    const milliseconds travelled{chosen.travelled};
    const auto later = nats_now + travelled;
    const auto left = reply_subject{timed}.time_left({}, later, milliseconds{0});
    // A float carries it, and a timeout rounds up.
    const auto rounding = (nanoseconds{given} / (1 << 23)) + nanoseconds{1};
    require(std::chrono::abs(left.duration() - std::max(given - travelled, milliseconds{0})) <=
                rounding,
            "the time left is what was given, less the journey");
    require(reply_subject{timed}.transit_time({}, later) == travelled,
            "a subject tells how long it travelled");
}

void check_number(std::optional<std::uint64_t> number, std::string_view text)
{
    constexpr std::string_view largest = "18446744073709551615";
    const bool is_digits =
        !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
    text.remove_prefix(is_digits ? std::min(text.find_first_not_of('0'), text.size() - 1) : 0);
    const bool fits = std::pair{text.size(), text} <= std::pair{largest.size(), largest};
    require(number ? std::to_string(*number) == text : !(is_digits && fits),
            "a number is all digits, and never wraps");
}

/// Takes the lines of headers from `input`, and packs them. Each may add a message to a topic.
std::string take_headers(std::string_view& input)
{
    std::string packed;
    std::map<std::string_view, std::string> given;
    nats::detail::gap_finder gaps{1000};
    for (std::string_view line; !(line = take_until(input, '\n')).empty();) {
        const std::string_view name = take_until(line, ':');
        const std::string value = nats::detail::header_text(line);
        if (!given.emplace(name, value).second) {
            continue;
        }
        header_lines::add(packed, name, value);

        const header_lines headers{packed};
        const auto number = headers.number(name);
        check_number(number, value);
        if (name == header::sequence && number) {
            const std::string_view publisher = headers.find(header::publisher).value_or("");
            const std::uint64_t started = headers.number(header::started).value_or(0);
            require(gaps.on_numbered(publisher, started, *number) <= *number,
                    "no more is lost than was published");
            require(gaps.on_numbered(publisher, started, *number) == 0, "a gap is told once");
        }
    }
    for (const auto& [name, value] : given) {
        require(header_lines{packed}.find(name) == value, "a header gives its value back");
    }
    return packed;
}

void check_error_survives(act::error error)
{
    const nats::detail::service_error sent{error};
    const header_lines headers{sent.headers};
    const std::string_view line = headers.find("Nats-Service-Error").value_or("");
    require(!line.empty() && line.size() <= 512 &&
                std::ranges::none_of(line, [](unsigned char c) { return c < ' '; }),
            "an error's header is one short line");
    const act::error received =
        nats::detail::service_error::in({.headers = headers, .data = sent.body});
    require(received == kind_of(error) && received.message() == error.message(),
            "an error keeps its kind and its text");
}

void check_reply(const header_lines& headers, std::string_view payload)
{
    const act::error error = nats::detail::service_error::in({.headers = headers, .data = payload});
    require(!error ==
                (!headers.find("Nats-Service-Error") && !headers.find("Nats-Service-Error-Code")),
            "a reply is an error if, and only if, a header says so");
    if (error) {
        check_error_survives(error);
    }
    check_error_survives(explain(errc::failed, payload));
}

void check_payload(std::string_view payload)
{
    rpc::options bounds;
    bounds.channel.max_message = 300;
    bounds.max_items = 60;
    bounds.max_depth = 10;
    nats::detail::payload_check check{bounds};
    const act::error refusal = check(payload);
    require(!check("\xc0") && kind_of(check(payload)) == kind_of(refusal),
            "one payload has no bearing on the next");

    std::size_t size = 0;
    const bool is_one_value = unpack(payload, size, bounds.max_items) && size == payload.size();
    if (refusal) {
        require(!is_one_value || refusal == errc::too_large || refusal == errc::too_deep,
                "a value is refused only for a limit");
        require(!is_one_value || size >= bounds.max_depth, "a small value is within every limit");
        return;
    }
    require(is_one_value, "what passes is exactly one value");
}

} // namespace

void read_nats_message(std::string_view input)
{
    check_stream(input);
    const std::string_view reply = take_until(input, '\n');
    const std::string headers = take_headers(input);
    check_foreign_subject(reply);
    check_own_subject(reply, input);
    check_reply(header_lines{headers}, input);
    check_payload(input);
}

} // namespace act::fuzz
