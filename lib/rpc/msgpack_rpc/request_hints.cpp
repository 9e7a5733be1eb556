#include "rpc/msgpack_rpc/request_hints.hpp"

#include "rpc/msgpack_rpc/fields.hpp"
#include "rpc/msgpack_rpc/wire.hpp"

#include <algorithm>
#include <cstring>

namespace act::rpc::detail {
namespace {

/// In a hello, each call has its id, its microseconds, its trace and its span.
constexpr std::size_t fields_per_call = 4;
constexpr std::size_t bytes_per_call = fields_per_call * 9;
/// A bare hello is within this many bytes, and values.
constexpr std::size_t bare_hello = 24;

void write_hello_head(byte_buffer& out, std::uint64_t id, std::size_t calls)
{
    wire::begin_request(out, id, wire::hello);
    packer{out}
        .pack_array(static_cast<std::uint32_t>(1 + (calls * fields_per_call)))
        .pack(wire::version);
}

bool read_trace_context(reader& in, trace_context& cause) noexcept
{
    cause.remote = true;
    return read_unsigned(in, cause.trace) && read_unsigned(in, cause.span);
}

} // namespace

void write_trace(byte_buffer& out, std::uint64_t id, const trace_context& cause)
{
    wire::write_notification(out, wire::trace, id, cause.trace, cause.span);
}

void queued_hello::begin(byte_buffer& out, std::uint64_t id, std::size_t max_bytes,
                         std::size_t max_items)
{
    const auto spare = [](std::size_t limit) { return limit - std::min(limit, bare_hello); };
    write_hello_head(out, id, 0);
    id_ = id;
    room_ = std::min({max_calls_in_hello, spare(max_bytes) / bytes_per_call,
                      spare(max_items) / fields_per_call});
}

void queued_hello::add(std::uint64_t id, time_point deadline, const trace_context& cause)
{
    if (deadline != time_point::max() || cause.trace != 0) {
        calls_.push_back({id, deadline, cause});
        --room_;
    }
}

void queued_hello::finish(byte_buffer& output, std::size_t size, time_point now)
{
    if (!calls_.empty()) {
        byte_buffer hello;
        write_hello_head(hello, id_, calls_.size());
        for (const early_call& call : calls_) {
            packer{hello}.pack(call.id);
            if (call.deadline == time_point::max()) {
                packer{hello}.pack_nil();
            } else {
                wire::write_time_left(hello, call.deadline - now);
            }
            packer{hello}.pack(call.cause.trace).pack(call.cause.span);
        }
        const std::size_t rest = output.size() - size;
        static_cast<void>(output.room(hello.size() - size));
        output.resize(hello.size() + rest);
        std::memmove(output.data() + hello.size(), output.data() + size, rest);
        std::memcpy(output.data(), hello.data(), hello.size());
    }
    clear();
}

void queued_hello::clear() noexcept
{
    room_ = 0;
    calls_ = std::vector<early_call>{};
}

void request_hints::read_hello(reader params)
{
    entries_.clear();
    const head array = params.step();
    if (array.type != msgpack::type::ARRAY || array.number == 0) {
        return;
    }
    params.skip();
    const auto calls =
        std::min<std::uint64_t>((array.number - 1) / fields_per_call, max_calls_in_hello);
    for (entry next; entries_.size() < calls && read_unsigned(params, next.id); next = {}) {
        read_time_left(params, next.time_left);
        params.skip();
        if (!read_trace_context(params, next.cause)) {
            return;
        }
        entries_.push_back(next);
    }
}

void request_hints::read_trace(reader params)
{
    entries_.clear();
    if (entry next; enter_array(params, 3) && read_unsigned(params, next.id) &&
                    read_trace_context(params, next.cause)) {
        entries_.push_back(next);
    }
}

// Lower ids belong to calls that were withdrawn. They must not meet a later call when ids wrap.
request_hints::entry request_hints::take(std::uint64_t id)
{
    const auto found = std::ranges::find(entries_, id, &entry::id);
    const entry given = found != entries_.end() ? *found : entry{};
    std::erase_if(entries_, [id](const entry& each) { return each.id <= id; });
    return given;
}

} // namespace act::rpc::detail
