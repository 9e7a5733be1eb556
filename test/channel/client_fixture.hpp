// Ways to call through a channel that keep the tests short.
#pragma once

#include "support/fixture.hpp"

namespace act::test {

struct client_fixture : loop_fixture {
    template <class T, class Codec, class Request>
    recorder<T> start(channel<Codec>& to, const Request& request, const options& chosen = {})
    {
        const recorder<T> result;
        to.template async_call<T>(request, loop.by_index(result, chosen));
        return result;
    }

    template <class T, class Codec, class Request>
    event<T> call(channel<Codec>& to, const Request& request, const options& chosen = {})
    {
        const recorder<T> result = start<T>(to, request, chosen);
        run();
        return result.only();
    }

    temporary_folder home;
};

} // namespace act::test
