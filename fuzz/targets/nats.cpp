// The input as a message from NATS: a line with its reply subject, lines of `NAME:VALUE`, an empty
// line, and its payload.

#include "nats/gap_finder.hpp"
#include "nats/payload.hpp"
#include "nats/reply_subject.hpp"
#include "nats/service_error.hpp"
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
using nats::detail::header_list;

/// Removes from `text` all up to its first `end`, and gives what came before that.
std::string_view take_until(std::string_view& text, char end)
{
    const std::string_view taken = text.substr(0, text.find(end));
    text.remove_prefix(std::min(taken.size() + 1, text.size()));
    return taken;
}

/// Fixed, so that an input always does the same.
constexpr nats::detail::moment nats_now{
    time_point{std::chrono::hours{1}},
    std::chrono::system_clock::time_point{std::chrono::seconds{1'800'000'000}}};

void check_foreign_subject(std::string_view text)
{
    using namespace std::chrono_literals;
    const std::vector<char> exact(text.begin(), text.end()); // So that ASan sees an overrun.
    const nats::detail::reply_subject subject{{exact.data(), exact.size()}};
    const timeout left = subject.time_left(nats_now.steady, nats_now, 0s);
    const timeout journey = subject.journey(nats_now.steady, nats_now);
    require(text.starts_with(subject.key()), "a key is the start of its subject");
    require(!subject.key().empty() || !subject.named(), "only a key names a call");
    if (subject.key().empty() || subject.key() == text) {
        require(left == timeout::never() && journey == 0s, "without times there is no deadline");
    }
    require(left.is_set() && journey.is_finite(), "any times give a length");
    require(subject.time_left(nats_now.steady - 1s, nats_now, 0s).duration() <= left.duration(),
            "waiting adds no time");
    require(subject.time_left(nats_now.steady, nats_now, timeout::never()).duration() >=
                left.duration(),
            "allowing for skew takes no time away");
}

void check_own_subject(std::string_view inbox, std::string_view numbers)
{
    using nats::detail::reply_subject;
    using std::chrono::milliseconds;
    using std::chrono::nanoseconds;
    struct {
        std::uint64_t secret;
        std::uint32_t id, given, travelled;
    } chosen{};
    numbers.copy(reinterpret_cast<char*>(&chosen), sizeof chosen);

    const std::string key = [&] {
        std::string made = std::string{inbox} + '.';
        reply_subject::append_key(made, {chosen.id, chosen.secret});
        return made;
    }();
    const milliseconds given{chosen.given};
    std::string timed = key;
    reply_subject::append_times(timed, nats_now.steady + given, nats_now);
    for (const reply_subject subject : {reply_subject{key}, reply_subject{timed}}) {
        const auto named = subject.named();
        require(subject.key() == key && named && named->id == chosen.id &&
                    named->secret == chosen.secret,
                "a subject gives its call back, whatever the inbox");
    }

    const milliseconds travelled{chosen.travelled};
    const nats::detail::moment later{nats_now.steady, nats_now.wall + travelled};
    const auto left = reply_subject{timed}.time_left(later.steady, later, milliseconds{0});
    // A float carries it, and a timeout rounds up.
    const auto rounding = (nanoseconds{given} / (1 << 23)) + nanoseconds{1};
    require(std::chrono::abs(left.duration() - std::max(given - travelled, milliseconds{0})) <=
                rounding,
            "the time left is what was given, less the journey");
    require(reply_subject{timed}.journey(later.steady, later) == travelled,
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
    std::map<std::string_view, std::string_view> latest;
    nats::detail::gap_finder gaps{1000};
    for (std::string_view line; !(line = take_until(input, '\n')).empty();) {
        line = take_until(line, '\0'); // nats.c gives C strings.
        const std::string_view name = take_until(line, ':');
        header_list::add(packed, name, line);
        latest[name] = line;

        const header_list headers{packed};
        const auto number = headers.number(name);
        check_number(number, line);
        if (name == header::sequence && number) {
            const std::string_view publisher = headers.find(header::publisher).value_or("");
            const std::uint64_t started = headers.number(header::started).value_or(0);
            require(gaps.on_numbered(publisher, started, *number) <= *number,
                    "no more is lost than was published");
            require(gaps.on_numbered(publisher, started, *number) == 0, "a gap is told once");
        }
    }
    for (const auto& [name, value] : latest) {
        require(header_list{packed}.find(name) == value, "a header gives its value back");
    }
    return packed;
}

void check_error_survives(act::error error)
{
    const nats::detail::service_error sent{error};
    const header_list headers{sent.headers};
    const std::string_view line = headers.find(header::error).value_or("");
    require(!line.empty() && line.size() <= 512 &&
                std::ranges::none_of(line, [](unsigned char c) { return c < ' '; }),
            "an error's header is one short line");
    const act::error received =
        nats::detail::service_error::in({.headers = headers, .data = sent.body});
    require(received == kind_of(error) && received.message() == error.message(),
            "an error keeps its kind and its text");
}

void check_reply(const header_list& headers, std::string_view payload)
{
    const act::error error = nats::detail::service_error::in({.headers = headers, .data = payload});
    require(!error == (!headers.find(header::error) && !headers.find(header::error_code)),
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
    const std::string request = "\x94\x01\x01\xa1m" + std::string{payload};
    const frame found =
        rpc::detail::scanner{rpc::detail::scanner::bounds::of(bounds)}.scan(request);
    require(found.what == frame::kind::message && found.size == request.size(),
            "what passes cannot close a session once it is in a frame");
}

} // namespace

void read_nats_message(std::string_view input)
{
    const std::string_view reply = take_until(input, '\n');
    const std::string headers = take_headers(input);
    check_foreign_subject(reply);
    check_own_subject(reply, input);
    check_reply(header_list{headers}, input);
    check_payload(input);
}

} // namespace act::fuzz
