// Each `#ifdef NAME // TEXT` is one mistake, whose compile error must be short and contain TEXT.

#ifdef NO_MISTAKE
// What comes close to a mistake, and must compile.

enum class suit { hearts, spades };
MSGPACK_ADD_ENUM(suit)

struct tree {
    std::vector<tree> children;
    std::optional<suit> mark;
    MSGPACK_DEFINE(children, mark)
};

template <>
struct msgpack::adaptor::as<only_sent> {
    only_sent operator()(const msgpack::object& source) const
    {
        return only_sent{source.as<int>()};
    }
};

/// An adaptor for a container needs none for its elements.
template <>
struct msgpack::adaptor::pack<std::vector<opaque>> {
    template <class Packer>
    Packer& operator()(Packer& out, const std::vector<opaque>& /*all*/) const
    {
        return out.pack_array(0);
    }
};

void correct(act::ticket<const int*> pointer, act::ticket<std::vector<int>> list,
             act::ticket<std::string> text)
{
    std::move(pointer).complete(0);
    std::move(list).complete({1});
    std::move(text).complete("literal");
    server.bind("a", [](const std::map<suit, tree>& all, std::vector<only_sent>&&) { return all; });
    client.notify("b", std::vector<opaque>{});
    client.notify("c", tree{});
    client.notify("d", std::tuple{"text", std::vector<bool>{}, std::make_shared<tree>()});
    server.bind("e", [](has_a_view given, msgpack::object) { return given; });
    server.bind("f", [](has_a_view) -> asio::awaitable<tree> { co_return tree{}; });
    (void)packed.as<has_a_view>();
    constexpr act::rpc::method<std::string(std::vector<char>, const act::rpc::value&)> g{"g"};
    server.bind(g, [](std::span<const char>, act::rpc::value_view) { return "text"; });
    client.async_call(g, std::vector<char>{}, packed, [](std::error_code, auto) {});
    // This callback converts to the bool that was left out.
    client.async_call(api::find, "key", +[](std::error_code, int) {});
}
#endif

void mistaken(act::ticket<int> work, act::ticket<void> plain)
{
    // Handlers

#ifdef BY_INDEX_ON_OURS // the handler must take one act::event<T>
    timers.async_wait(std::chrono::seconds{1}, loop.by_index([](act::event<int>) {}));
#endif
#ifdef BY_INDEX_ON_A_CALL // the handler must take one act::event<T>
    client.async_call<int>("add", std::tuple{1, 2}, loop.by_index(on_text));
#endif
#ifdef BY_INDEX_ON_ASIO // the handler must take one act::event<T>
    link_socket.async_read_some(buffer, loop.by_index([](std::error_code, std::size_t) {}));
#endif
#ifdef BY_POINTER_ON_OURS // by_pointer needs an act::operation<T>
    act::operation<std::string> record{on_text};
    pool.async_run([] { return 1; }, loop.by_pointer(record));
#endif
#ifdef BY_POINTER_ON_ASIO // by_pointer needs an act::operation<T>
    act::operation<int> record{on_int};
    link_socket.async_read_some(buffer, loop.by_pointer(record));
#endif
#ifdef RECORD_WITH_ANOTHER_HANDLER // the handler must take one act::event<T>
    act::operation<int> record{on_text};
#endif
#ifdef OBJECT_WITH_ANOTHER_HANDLER // must take an act::reference_event<T>
    act::registration object = registry.add<int>("orders", on_text);
#endif
#ifdef QUEUE_ON_ASIO // a queue, chain, combinator or blocking call needs that T too
    act::completion_queue<int> queue{loop};
    link_socket.async_read_some(buffer, queue.tag());
#endif
#ifdef CHAIN_OF_ANOTHER_RESULT // a queue, chain, combinator or blocking call needs that T too
    link_socket.async_read_some(buffer, act::on_behalf_of(loop, std::move(work)));
#endif
#ifdef CHILD_OF_ANOTHER_RESULT // a queue, chain, combinator or blocking call needs that T too
    const auto start = [](std::size_t, act::child_tag<int> child) {
        timers.async_wait(std::chrono::seconds{1}, std::move(child));
    };
    act::async_retry<int>(loop, {}, start, loop.by_index(on_int));
#endif
#ifdef HANDLER_WITH_NO_TAG // goes in loop.by_index
    pool.async_run([] { return 1; }, [](act::event<int>) {});
#endif
#ifdef CALLBACK_WITH_OPTIONS_ON_ASIO // a plain callback takes (std::error_code, T)
    link_socket.async_read_some(buffer, loop.with({}, [](std::size_t) {}));
#endif
#ifdef TAG_NOT_MOVED // pass it, or its tag, with std::move
    auto child = act::on_behalf_of(loop, std::move(work));
    pool.async_run([] { return 1; }, child);
#endif

    // Tickets

#ifdef VALUE_OF_ANOTHER_TYPE // a ticket<T> is completed with a T
    std::move(work).complete("seven");
#endif
#ifdef NO_VALUE // a ticket<T> is completed with a T
    std::move(work).complete();
#endif
#ifdef VALUE_FOR_VOID // a ticket<void> with nothing
    std::move(plain).complete(7);
#endif
#ifdef COMPLETE_WITH_NO_MOVE // write std::move(ticket).complete
    work.complete(7);
#endif
#ifdef FAIL_WITH_NO_MOVE // write std::move(ticket).complete
    work.fail(act::errc::failed);
#endif
#ifdef LAMBDA_NOT_MUTABLE // must be mutable
    [plain = std::move(plain)] { std::move(plain).complete(); }();
#endif
#ifdef TICKET_COPIED // pass it with std::move
    pool.run(work, [] { return 1; });
#endif

    // What travels

#ifdef CALL_ARGUMENT // this type cannot be serialised
    client.async_call<int>("add", std::tuple{1, opaque{}}, loop.by_index(on_int));
#endif
#ifdef CALL_RESULT // this type cannot be serialised
    client.async_call<std::vector<opaque>>("list", std::tuple{}, [](std::error_code, auto) {});
#endif
#ifdef RESULT_WITH_NO_DEFAULT // a default constructor if it is to be received
    client.async_call<only_sent>("get", std::tuple{}, loop.by_index([](act::event<only_sent>) {}));
#endif
#ifdef RESULT_IS_A_VIEW // a result must own its bytes
    (void)client.call_blocking<std::string_view>("name", std::tuple{});
#endif
#ifdef RESULT_HOLDS_VIEWS // a result must own its bytes
    (void)client.call_blocking<std::vector<std::span<const char>>>("names", std::tuple{});
#endif
#ifdef RESULT_HAS_A_VIEW_MEMBER // a result must own its bytes
    (void)client.call_blocking<std::vector<has_a_view>>("names", std::tuple{});
#endif
#ifdef RESULT_HOLDS_AN_OBJECT // a result must own its bytes
    (void)client.call_blocking<std::map<int, msgpack::object>>("all", std::tuple{});
#endif
#ifdef COROUTINE_RETURNS_A_VIEW // a result must own its bytes
    server.bind("echo",
                [](std::string_view s) -> asio::awaitable<std::string_view> { co_return s; });
#endif
#ifdef TICKET_OF_A_VIEW // a result must own its bytes
    server.bind("name", [](act::ticket<const char*>) {});
#endif
#ifdef VIEW_BESIDE_A_TICKET // with a ticket must own its bytes
    server.bind("keep", [](act::ticket<int>, const has_a_view&) {});
#endif
#ifdef JOB_TAKES_A_VIEW // with a ticket must own its bytes
    provider.bind("render", [](act::ticket<int>, act::rpc::value_view) {});
#endif
#ifdef TOPIC_OF_VIEWS // and so must an item or a message
    act::subscriber<std::string_view> names{loop, act::rpc::remote_topics{client}, "names"};
#endif
#ifdef JOB_RESULT_IS_A_VIEW // a result must own its bytes
    (void)consumer.add<std::string_view>("names", [](act::reference_event<std::string_view>) {});
#endif
#ifdef VIEW_OF_A_TEMPORARY // name the value
    (void)act::rpc::value::of("text").as<std::string_view>();
#endif
#ifdef VALUE_AS_OBJECTS // a msgpack::object would dangle
    (void)packed.as<std::vector<msgpack::object>>();
#endif
#ifdef NESTED_NOTIFICATION // this type cannot be serialised
    client.notify("paint", std::tuple{std::map<int, std::vector<std::optional<colour>>>{}});
#endif
#ifdef PARAMS_ARE_A_NUMBER // put them in a std::tuple
    client.async_call<int>("twice", 21, loop.by_index(on_int));
#endif
#ifdef PARAMS_ARE_TEXT // put them in a std::tuple
    client.notify("log", "started");
#endif
#ifdef METHOD_ARGUMENT // this type cannot be serialised
    server.bind("sum", [](const std::map<std::string, opaque>& all) { return all.size(); });
#endif
#ifdef METHOD_RESULT // this type cannot be serialised
    server.bind("get", []() -> asio::awaitable<opaque> { co_return opaque{}; });
#endif
#ifdef METHOD_TICKET // this type cannot be serialised
    server.bind("get", [](act::ticket<std::pair<int, opaque>>) {});
#endif
#ifdef METHOD_IS_GENERIC // must have fixed types
    server.bind("add", [](auto a, auto b) { return a + b; });
#endif
#ifdef METHOD_TAKES_A_REFERENCE // by value, const& or &&
    server.bind("get", [](act::ticket<int>&) {});
#endif
#ifdef METHOD_ANSWERS_TWICE // takes one, and returns void
    server.bind("get", [](act::ticket<int>) { return 1; });
#endif
#ifdef JOB_RESULT // this type cannot be serialised
    provider.bind("render", [](act::ticket<opaque>, int) {});
#endif
#ifdef EXPORTED_TOPIC // this type cannot be serialised
    exported.add(act::bus{}.open<opaque>("pose"));
#endif
#ifdef REMOTE_TOPIC // this type cannot be serialised
    act::subscriber<opaque> planner{loop, act::rpc::remote_topics{client}, "pose"};
#endif
#ifdef LOCAL_TOPIC_OF_VIEWS // a message must own its bytes
    static_cast<void>(act::bus{}.open<std::string_view>("words"));
#endif
#ifdef POOL_JOB_RETURNS_VIEW // a job's result must own its bytes
    pool.run(act::ticket<std::string_view>{},
             [text = std::string{"word"}] { return std::string_view{text}; });
#endif
#ifdef REGISTERED_VIEW // an object's result must own its bytes
    static_cast<void>(registry.add<std::string_view>("words", [](act::event<std::string_view>) {}));
#endif
#ifdef REDUCE_BORROWED_RANGE // a reducer cannot borrow its objects
    std::vector<int> objects;
    act::reduce::reducer{loop, summing}.add_local("here", pool, objects);
#endif
#ifdef REDUCE_INITIALIZER_LIST // a reducer cannot borrow its objects
    act::reduce::reducer{loop, summing}.add_local("here", pool, std::initializer_list<int>{1, 2});
#endif
#ifdef REDUCE_BORROWED_CLIENT // a reducer cannot borrow this client
    opaque transport;
    act::reduce::reducer{loop, summing}.add_remote("east", transport);
#endif
#ifdef REDUCE_WORKER // this type cannot be serialised
    act::reduce::reducer{loop, summing}.serve(server);
#endif
#ifdef REDUCE_COORDINATOR // this type cannot be serialised
    act::reduce::reducer{loop, summing}.add_remote("east", client);
#endif

    // Declared methods

#ifdef DECLARED_TOO_FEW // act: too few arguments
    []() -> asio::awaitable<int> { co_return co_await client.async_call(api::add, 1); }();
#endif
#ifdef DECLARED_TOO_MANY // act: too many arguments
    (void)client.call_blocking(api::add, 1, 2, 3);
#endif
#ifdef DECLARED_NARROWED // act: an argument does not fit
    client.async_call(api::add, 1.5, "two", loop.by_index(on_int));
#endif
#ifdef DECLARED_OPTIONAL // act: an argument does not fit
    (void)client.async_call(api::find, "key", "yes");
#endif
#ifdef DECLARED_UNPACKABLE // act: this type cannot be serialised
    client.notify(api::hide, opaque{});
#endif
#ifdef DECLARED_HANDLER // act: the handler must take one act::event<T>
    client.async_call(api::add, 1, 2, loop.by_index(on_text));
#endif
#ifdef DECLARED_CALLBACK // act: a plain callback takes (std::error_code, T)
    client.async_call(api::find, "key", [](std::error_code, std::string) {});
#endif
#ifdef DECLARED_TICKET // act: the ticket must be of the result
    client.forward_call(std::move(plain), api::add, 1, 2);
#endif
#ifdef DECLARED_PARAMS // act: the callable must take the arguments
    server.bind(api::add, [](int, double) { return 0.5; });
#endif
#ifdef DECLARED_RESULT // act: the callable must answer with the result
    server.bind(api::add, [](act::ticket<std::string>, int, int) {});
#endif

    // Interceptors and typed streams

#ifdef INTERCEPTOR_RESULT // to refuse the call, use its refuse(error)
    server.intercept([](act::rpc::intercepted_call&) { return false; });
#endif
#ifdef INTERCEPTOR_PARAMETER // act: an interceptor takes an act::rpc::intercepted_call&
    client.intercept([](const act::rpc::request&) {});
#endif
#ifdef STREAM_READ_AT_ONCE // act: a method takes one stream_reader
    server.bind(api::sum, [](act::rpc::stream_reader<int>) { return 0; });
#endif
#ifdef STREAM_WRITER_AND_RESULT // act: a method takes one stream_writer
    server.bind("a", [](act::rpc::stream_writer<int>) -> asio::awaitable<int> { co_return 0; });
#endif
#ifdef STREAM_OTHER_ITEMS // act: the callable must answer with the result
    server.bind(api::count,
                [](act::rpc::stream_writer<double>, int) -> asio::awaitable<void> { co_return; });
#endif
#ifdef STREAM_NOT_READ // act: the callable must take the arguments
    server.bind(api::sum, [](act::ticket<int>) {});
#endif
#ifdef STREAM_WRONG_ITEM // act: this is not an item of that stream
    act::rpc::stream_writer<int>{}.async_write("text");
#endif
#ifdef STREAM_NARROWED // act: this is not an item of that stream
    act::rpc::stream_writer<int>{}.async_write(1.5);
#endif
#ifdef STREAM_UNPACKABLE // act: this type cannot be serialised
    (void)act::rpc::stream_writer<opaque>{}.async_write(opaque{});
#endif
#ifdef STREAM_UNREADABLE // act: this type cannot be serialised
    (void)act::rpc::stream_reader<opaque>{}.async_next();
#endif
#ifdef STREAM_BLOCKING // act: a method that streams takes async_call
    (void)client.call_blocking(api::count, 3);
#endif
#ifdef STREAM_NOTIFIED // act: a method that streams takes async_call
    client.notify(api::count, 3);
#endif
#ifdef STREAM_NOT_FIRST // act: a caller's stream is the first argument
    constexpr act::rpc::method<int(int, act::rpc::stream<int>)> misplaced{"misplaced"};
    client.async_call(misplaced, 1);
#endif

    // Temporaries in a co_await. Other compilers get these right.

#ifdef AWAITED_JOB // g++ 12 destroys a temporary
    (void)pool.async_run([text = std::string{}] {}, loop.with({}, asio::use_awaitable));
#endif
#ifdef AWAITED_SERVICE // g++ 12 destroys a temporary
    (void)loop.async<int>(asio::use_awaitable, [text = std::string{}](act::ticket<int>) {});
#endif
#ifdef AWAITED_STARTER // g++ 12 destroys a temporary
    (void)act::async_retry<int>(
        loop, {}, [text = std::string{}](std::size_t, act::child_tag<int>) {}, asio::use_awaitable);
#endif
#ifdef AWAITED_MESSAGE // g++ 12 destroys a temporary
    (void)act::bus{}.open<has_text>("news").async_publish(loop, {"a"}, asio::use_awaitable);
#endif
#ifdef AWAITED_SUBMISSION // g++ 12 destroys a temporary
    (void)consumer.async_submit(client, "a", reply_to, std::tuple{has_text{}}, asio::use_awaitable);
#endif
#ifdef AWAITED_ARGUMENT // g++ 12 destroys a temporary
    (void)client.async_call(api::store, has_text{"a"});
#endif
#ifdef AWAITED_ITEM // g++ 12 destroys a temporary
    (void)act::rpc::stream_writer<has_text>{}.async_write(has_text{"a"});
#endif
#ifdef AWAITED_PARAMS // g++ 12 destroys a temporary
    (void)client.async_call<int>("add", std::tuple{has_text{"a"}, 1}, asio::use_awaitable);
#endif
}
