// The sample codecs under the real multiplexer, with calls pending.

#include "codecs/dns.hpp"
#include "codecs/memcached.hpp"
#include "codecs/redis.hpp"
#include "support/ledger.hpp"
#include "support/script.hpp"
#include "targets.hpp"

#include <act/core/demultiplexer.hpp>

#include <array>

namespace act::fuzz {
namespace {

class frozen_driver final : public driver {
public:
    time_point now() noexcept override { return time_point{std::chrono::hours{1}}; }
    void wake() noexcept override { woken = true; }

    bool woken = false;
};

/// One connection's calls, and a log of how they ended.
template <class Codec>
class codec_scene {
public:
    explicit codec_scene(multiplexer::framing frames = multiplexer::framing::stream)
        : line_{std::make_shared<coded_multiplexer<Codec>>(
              loop_, channel_options{.max_message = 1024}, frames)}
    {
        line_->opened();
    }

    /// Returns the bytes of the request. `show` checks a result, and gives its text for the log.
    template <class T, class Request, class Show>
    std::string call(const Request& request, Show show)
    {
        ticket<T> caller = loop_.start<T>(
            operations_.handler<T>([this, show, index = tokens_.size()](const event<T>& got) {
                log_ += fmt::format("{}={};", index, show(got.value));
            }));
        tokens_.push_back(caller.token());
        line_->call(std::move(caller), request);
        byte_buffer sent;
        line_->take_output(sent);
        line_->output_written();
        return std::string{sent.view()};
    }

    /// A digit as an action cancels that call. Returns the log.
    std::string play(const std::vector<step>& steps)
    {
        std::string unused;
        act::error fault;
        for (auto next = steps.begin(); next != steps.end() && !fault; ++next) {
            unused += next->bytes;
            const std::vector<char> exact(unused.begin(), unused.end()); // For ASan.
            const std::size_t used = line_->receive({exact.data(), exact.size()}, fault);
            unused.erase(0, line_->carries_datagrams() ? unused.size() : used);
            require(fault || unused.size() <= line_->options().max_message, "input is bounded");
            run();
            if (const auto index = static_cast<std::size_t>(next->action - '0');
                !fault && index < tokens_.size()) {
                loop_.cancel(tokens_[index]);
            }
        }
        require(!fault || !line_->carries_datagrams(), "a bad datagram closes nothing");
        line_->close();
        run();
        operations_.require_all_ended(loop_);
        for (const ledger::entry& ended : operations_.entries()) {
            log_ += ended.error == errc::disconnected ? '-' : '+';
        }
        return log_;
    }

private:
    void run()
    {
        while (std::exchange(driver_.woken, false)) {
            loop_.run_turn();
        }
    }

    frozen_driver driver_;
    demultiplexer loop_{driver_};
    ledger operations_;
    std::vector<token> tokens_;
    std::string log_;
    std::shared_ptr<coded_multiplexer<Codec>> line_;
};

/// The same conversation with no splits but those that a cancel needs.
std::vector<step> joined(const std::vector<step>& steps)
{
    std::vector<step> fewer(1);
    for (const step& next : steps) {
        fewer.back() = {fewer.back().bytes + next.bytes, next.action};
        if (next.action >= '0' && next.action <= '9') {
            fewer.emplace_back();
        }
    }
    return fewer;
}

std::string show_redis(const sample::redis::reply& value)
{
    std::string text =
        fmt::format("{}:{}:{}(", static_cast<int>(value.type), value.integer, value.text);
    for (const sample::redis::reply& element : value.elements) {
        text += show_redis(element);
    }
    return text + ')';
}

} // namespace

/// `@0` and `@1` are the random ids of a query of each type.
void answer_dns(std::string_view input)
{
    using namespace sample::dns;
    codec_scene<sample::dns::codec> scene{multiplexer::framing::datagrams};
    std::vector<std::string> ids;
    for (const record type : {record::a, record::aaaa}) {
        const std::string sent =
            scene.call<addresses>(query{"a.test", type}, [type](const addresses& found) {
                require(!found.empty(), "a name with no address fails its call");
                for (const asio::ip::address& address : found) {
                    require(address.is_v4() == (type == record::a), "an address is as asked for");
                }
                return found.size();
            });
        ids.push_back(sent.substr(sizeof(detail::datagram_prefix), 2));
    }
    scene.play(read_script(input, ids));
}

/// `@0` to `@3` are the opaque flags of two gets, a set and a delete.
void answer_memcached(std::string_view input)
{
    using namespace sample::memcached;
    codec_scene<sample::memcached::codec> scene;
    std::vector<std::string> flags;
    const auto keep_flag = [&flags](const std::string& sent) {
        const std::size_t start = sent.find(" O") + 2;
        flags.push_back(sent.substr(start, sent.find('\r') - start));
    };
    std::string said;
    const auto show_value = [&said](const std::optional<std::string>& value) {
        require(!value || said.find("\r\n" + *value + "\r\n") != std::string::npos,
                "a value is a block that the server sent");
        return value.has_value();
    };
    keep_flag(scene.call<std::optional<std::string>>(get{"a"}, show_value));
    keep_flag(scene.call<std::optional<std::string>>(get{"b"}, show_value));
    keep_flag(scene.call<bool>(set{"a", "v"}, std::identity{}));
    keep_flag(scene.call<bool>(erase{"a"}, std::identity{}));
    const std::vector<step> steps = read_script(input, flags);
    for (const step& next : steps) {
        said += next.bytes;
    }
    scene.play(steps);
}

void answer_redis(std::string_view input)
{
    const auto outcome = [](const std::vector<step>& steps) {
        codec_scene<sample::redis::codec> scene;
        for (int count = 0; count < 4; ++count) {
            scene.call<sample::redis::reply>(std::array<std::string_view, 1>{"PING"}, show_redis);
        }
        return scene.play(steps);
    };
    const std::vector<step> steps = read_script(input);
    require(outcome(steps) == outcome(joined(steps)), "splits change no result");
}

} // namespace act::fuzz
