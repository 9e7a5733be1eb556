// The fuzz targets. Each takes any bytes, and aborts if act breaks a promise on them.
#pragma once

#include <array>
#include <string_view>

namespace act::fuzz {

void scan_value(std::string_view input);
void decode_typed(std::string_view input);
void serve_rpc(std::string_view input);
void call_rpc(std::string_view input);
void open_reference(std::string_view input);
void parse_endpoint(std::string_view input);
void answer_dns(std::string_view input);
void answer_memcached(std::string_view input);
void answer_redis(std::string_view input);
void read_nats_message(std::string_view input);
void serve_grpc(std::string_view input);
void call_grpc(std::string_view input);

struct target {
    /// Also the name of its folder in corpus/.
    std::string_view name;
    void (*run)(std::string_view input);
};

inline constexpr std::array targets{
    target{"scanner", scan_value},         target{"rpc_server", serve_rpc},
    target{"rpc_client", call_rpc},        target{"reference", open_reference},
    target{"endpoint", parse_endpoint},    target{"dns", answer_dns},
    target{"memcached", answer_memcached}, target{"redis", answer_redis},
    target{"typed", decode_typed},
#ifdef FUZZ_HAS_NATS
    target{"nats", read_nats_message},
#endif
#ifdef FUZZ_HAS_GRPC
    target{"grpc_server", serve_grpc},     target{"grpc_client", call_grpc},
#endif
};

} // namespace act::fuzz
