// A multiplexer with no socket: the test takes its output, and gives it input.
#pragma once

#include "core/manual_loop.hpp"

#include <act/channel/multiplexer.hpp>

#include <string>

namespace act::test {

template <class Codec>
class offline : public manual_loop {
public:
    explicit offline(channel_options chosen = {},
                     multiplexer::framing frames = multiplexer::framing::stream)
        : line{std::make_shared<coded_multiplexer<Codec>>(loop, std::move(chosen), frames)}
    {
        line->opened();
    }

    offline(const offline&) = delete;
    offline& operator=(const offline&) = delete;
    ~offline() { line->close(); }

    template <class T>
    struct started {
        act::token token;
        recorder<T> result;
    };

    template <class T = std::string, class Request>
    started<T> call(const Request& request, const options& chosen = {})
    {
        const recorder<T> result;
        ticket<T> caller = loop.start<T>(result, chosen);
        const token issued = caller.token();
        line->call(std::move(caller), request);
        return {issued, result};
    }

    /// What a socket would have written.
    std::string sent()
    {
        byte_buffer bytes;
        line->take_output(bytes);
        line->output_written();
        return std::string{bytes.view()};
    }

    /// Keeps what is not yet a whole frame, as a connection does. Returns the fault, if any.
    std::error_code receive(std::string_view bytes)
    {
        act::error fault;
        input_ += bytes;
        const std::size_t used = line->receive(input_, fault);
        input_.erase(0, line->carries_datagrams() ? input_.size() : used);
        run();
        return fault;
    }

    std::shared_ptr<coded_multiplexer<Codec>> line;

private:
    std::string input_;
};

} // namespace act::test
