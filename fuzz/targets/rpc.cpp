// A real server and a real client, each on one connection to a peer that may say anything.

#include "support/ledger.hpp"
#include "support/script.hpp"
#include "support/scripted_peer.hpp"
#include "support/unpack.hpp"
#include "targets.hpp"

#include <act/inspect.hpp>
#include <act/proactor/proactor.hpp>
#include <act/rpc.hpp>
#include <act/rpc/detail/encoding/scanner.hpp>
#include <act/rpc/jobs.hpp>
#include <act/rpc/topics.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

namespace act::fuzz {
namespace {

/// Small enough for short inputs to reach.
rpc::options tight_options()
{
    return {.channel = {.max_message = 1024,
                        .max_calls = 12,
                        .max_queued = 4096,
                        .max_unread_replies = 512,
                        .spin = {}},
            .max_items = 128,
            .max_depth = 8};
}

/// The requests and replies that one side sent, up to its first bytes that are not MessagePack.
struct transcript {
    explicit transcript(std::string_view bytes)
    {
        const auto most = rpc::detail::scanner::bounds::of(tight_options());
        rpc::detail::scanner limits{most};
        std::size_t offset = 0;
        while (const auto message = unpack(bytes, offset, most.items)) {
            limits.reset();
            is_within_limits &= limits.scan(bytes.substr(whole_bytes)).what == frame::kind::message;
            whole_bytes = offset;
            const msgpack::object& top = message->get();
            if (top.type != msgpack::type::ARRAY || top.via.array.size < 4) {
                continue;
            }
            const msgpack::object* const part = top.via.array.ptr;
            if (part[1].type != msgpack::type::POSITIVE_INTEGER) {
                continue;
            }
            const std::uint64_t id = part[1].via.u64;
            if (part[0] == 0) {
                requests.insert(id);
                id_by_params[rpc::value::of(part[3]).to_string()] = id;
            } else if (part[0] == 1) {
                replies.insert(id);
                if (part[2].is_nil() && part[3].type == msgpack::type::POSITIVE_INTEGER) {
                    numbers.emplace(id, part[3].via.u64);
                }
            }
        }
    }

    std::size_t whole_bytes = 0;
    bool is_within_limits = true;
    std::multiset<std::uint64_t> requests;
    std::multiset<std::uint64_t> replies;
    std::map<std::string, std::uint64_t> id_by_params;
    /// The ids and results of the replies that are numbers.
    std::set<std::pair<std::uint64_t, std::uint64_t>> numbers;
};

/// What both ends of a connection can do: serve every form of method, call, and subscribe.
class rpc_scene {
public:
    void bind(rpc::methods& end)
    {
        end.bind("add", [](std::uint32_t a, std::uint32_t b) { return a + b; });
        end.bind("echo", [](rpc::value_view any) { return std::tuple{std::tuple{any}}; });
        end.bind("typed", [](const std::map<std::string, std::vector<double>>& table,
                             std::optional<std::array<int, 2>> pair,
                             std::string_view text) { return std::tuple{table, pair, text}; });
        end.bind("hold", [this](ticket<int> later) { held_.push_back(std::move(later)); });
        end.bind("count", [](ticket<int> stream, std::uint8_t items) {
            while (items != 0 && stream.emit(items) == emitted::accepted) {
                --items;
            }
            std::move(stream).complete(0);
        });
        end.bind("relay", [this](ticket<rpc::value> reply, const rpc::request& call, rpc::value) {
            call.caller().async_call<rpc::value>("relayed", std::tuple{call.params},
                                                 on_behalf_of(loop, std::move(reply)));
        });
        end.bind("tagged", [](const rpc::request& call) {
            for (const auto& [key, value] : call.metadata) {
                call.set_reply_metadata(key, value);
            }
        });
        end.bind(
            "mirror",
            [](rpc::stream_reader<int> in, rpc::stream_writer<int> out) -> asio::awaitable<void> {
                while (const std::optional<int> next = co_await in.async_next()) {
                    co_await out.async_write(*next);
                }
            });
        end.forward_metadata("tenant");
        end_ = &end;
        end.bind("close", [](const rpc::request& call) { call.caller().close(); });
        end.on_open([this](const rpc::peer& opened) { peer_ = opened; });
        exported_.emplace(loop, end, rpc::export_limits{.max_subscriptions = 4}).add(numbers_);
        consumer_.receive_on(end);
    }

    /// `@0` in the input is a reference that awaits a job's result.
    void play(std::string_view input)
    {
        const reference awaited = consumer_.references().issue("results", "cookie");
        far.settle();
        for (const step& next :
             read_script(input, {std::string{rpc::value::of(awaited.text()).bytes()}})) {
            far.send(next.bytes);
            far.settle();
            act_on(next.action);
            far.settle();
        }
        pending_at_end_ = inspector_.pending();
        loop.cancel(consumer_.references().token_of(awaited));
    }

    /// After the client or server is destroyed, which must be enough to end everything.
    void check()
    {
        far.set_reading(true);
        far.settle();
        held_.clear();
        stream_.reset();
        resume_all(); // A final event waits behind its items.
        far.settle();
        require(far.is_closed(), "the transport is closed");
        operations_.require_all_ended(loop);
        check_inspection();

        const transcript ours{far.received()};
        const transcript theirs{far.sent()};
        require(ours.whole_bytes == far.received().size(), "only whole messages are written");
        require(ours.is_within_limits, "nothing is written that this side would refuse");
        require(std::ranges::includes(theirs.requests, ours.replies),
                "a request gets one reply at most");
        for (const auto& [params, number] : results_) {
            require(theirs.numbers.contains({ours.id_by_params.at(params), number}),
                    "a result is from a reply with its call's id");
        }
    }

    asio::io_context io{1};
    proactor loop{io};
    scripted_peer far{io};

private:
    /// The peer chose some of the labels.
    void check_inspection() const
    {
        std::ostringstream outputs;
        outputs << to_tree(pending_at_end_) << to_prometheus(inspector_.metrics());
        write_chrome_trace(outputs, inspector_.trace());
        const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\n'; };
        require(std::ranges::none_of(outputs.view(), is_control), "labels stay text");
    }

    void act_on(char action)
    {
        switch (action) {
        case 'n':
            call_for_number();
            break;
        case 'v':
            latest_ = peer_->async_call<std::vector<std::string>>(
                "words", std::tuple{},
                loop.by_index(operations_.handler<std::vector<std::string>>()));
            break;
        case 's':
            latest_ =
                subscriber<int>{loop, rpc::remote_topics{*peer_}, "numbers", {.queue_size = 2}}
                    .async_subscribe(loop.by_index(operations_.handler<message<int>>()));
            break;
        case 'm':
            peer_ = peer_->with("tenant", "blue").with(rpc::reply_metadata{});
            break;
        case 'i':
            intercept();
            break;
        case 'd':
            open_stream();
            break;
        case 'w':
        case 'f':
            use_stream(action == 'f');
            break;
        case 'c':
            loop.cancel(latest_);
            break;
        case 'p':
            loop.pause(paused_.emplace_back(latest_));
            break;
        case 'P':
            resume_all();
            break;
        case 'a':
            for (ticket<int>& later : std::exchange(held_, {})) {
                std::move(later).complete(1);
            }
            break;
        case 't':
            static_cast<void>(numbers_.try_publish(7));
            break;
        case 'r':
        case 'R':
            far.set_reading(action == 'R');
            break;
        case 'h':
            far.hang_up();
            break;
        case 'x':
            loop.shutdown();
            break;
        default:
            break;
        }
    }

    void resume_all()
    {
        for (const token held_back : std::exchange(paused_, {})) {
            loop.resume(held_back);
        }
    }

    void intercept()
    {
        end_->intercept([](rpc::intercepted_call& call) -> asio::awaitable<void> {
            call.on_end([has_run = false](const act::error& /*outcome*/) mutable {
                require(!std::exchange(has_run, true), "a hook runs once");
            });
            if (call.metadata().get("refuse")) {
                call.refuse(errc::unauthenticated);
            }
            co_return;
        });
    }

    void open_stream()
    {
        using both = rpc::duplex<int, int>;
        const auto keep = [this](const event<both>& opened) { stream_ = opened.value; };
        peer_->async_call<both>("stream", std::tuple{},
                                loop.by_index(operations_.handler<both>(keep)));
    }

    void use_stream(bool finishes)
    {
        if (stream_) {
            stream_->async_write(1, loop.by_index(operations_.handler<void>()));
            stream_->async_next(loop.by_index(operations_.handler<std::optional<int>>()));
            if (finishes) {
                stream_->finish();
            }
        }
    }

    void call_for_number()
    {
        const std::tuple params{"call", operations_.entries().size()};
        const auto keep = [this, params](const event<std::uint64_t>& got) {
            if (!got.more) {
                results_[rpc::value::of(params).to_string()] = got.value;
            }
        };
        latest_ = peer_->async_call<std::uint64_t>(
            "number", params, loop.by_index(operations_.handler<std::uint64_t>(keep)));
    }

    inspector inspector_{loop, {.trace_capacity = 16, .metrics = true, .max_labels = 4}};
    pending_list pending_at_end_;
    ledger operations_;
    std::map<std::string, std::uint64_t> results_;
    token latest_;
    std::vector<token> paused_;
    rpc::methods* end_ = nullptr;
    std::optional<rpc::peer> peer_;
    std::optional<rpc::duplex<int, int>> stream_;
    std::vector<ticket<int>> held_;

    bus topics_;
    topic<int> numbers_ = topics_.open<int>("numbers");
    std::optional<rpc::exported_topics> exported_;

    rpc::job_consumer consumer_{loop};
    registration job_results_ = consumer_.add<int>("results", operations_.handler<int>());
};

} // namespace

void serve_rpc(std::string_view input)
{
    rpc_scene scene;
    {
        rpc::server server{scene.loop, tight_options()};
        rpc::job_provider provider{scene.loop, server, [](const reference&, act::error) {}};
        provider.bind("job", [](ticket<rpc::value> work, rpc::value given) {
            std::move(work).complete(std::move(given));
        });
        scene.bind(server);
        server.adopt(scene.far.connect());
        scene.play(input);
    }
    scene.check();
}

void call_rpc(std::string_view input)
{
    rpc_scene scene;
    {
        rpc::client client{scene.loop, scene.far.connect(), tight_options()};
        scene.bind(client);
        scene.play(input);
    }
    scene.check();
}

} // namespace act::fuzz
