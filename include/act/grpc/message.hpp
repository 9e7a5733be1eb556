// Makes every protobuf message an argument, a result or an item, on any protocol.
//
// Above the protocols it is one binary value. The head of that is as long as gRPC's own prefix, so
// one becomes the other in place.
#pragma once

#include <act/rpc/value.hpp>

#include <google/protobuf/message_lite.h>

#include <concepts>
#include <cstdint>

namespace act::grpc {

template <class T>
concept message = std::derived_from<T, google::protobuf::MessageLite>;

/// A message, with whether it is compressed on gRPC's wire. It can stand for its message in a
/// method that is bound or called by name. A client compresses only if `options::gzip` is on.
template <message Message>
struct envelope {
    Message message;
    bool is_compressed = false;
};

namespace detail {

/// A choice is carried as the type of an extension value.
enum class compression : std::int8_t { unchosen = -1, off, on };

struct message_to_pack {
    const google::protobuf::MessageLite& content;
    compression chosen;
};

void write_message(byte_buffer& out, const message_to_pack& packed);
/// Returns whether it came compressed. Throws `errc::malformed` if the bytes are not such a
/// message.
bool read_message(rpc::detail::reader& in, rpc::detail::arena& memory,
                  google::protobuf::MessageLite& target);

} // namespace detail
} // namespace act::grpc

/// Only a member of the packer can serialise straight into its buffer.
template <>
template <>
inline act::rpc::detail::packer& act::rpc::detail::packer::pack<act::grpc::detail::message_to_pack>(
    const act::grpc::detail::message_to_pack& v)
{
    act::grpc::detail::write_message(m_stream, v);
    return *this;
}

template <act::grpc::message Message>
struct msgpack::adaptor::pack<Message> {
    act::rpc::detail::packer& operator()(act::rpc::detail::packer& out,
                                         const Message& content) const
    {
        return out.pack(
            act::grpc::detail::message_to_pack{content, act::grpc::detail::compression::unchosen});
    }
};

template <class Message>
struct msgpack::adaptor::pack<act::grpc::envelope<Message>> {
    act::rpc::detail::packer& operator()(act::rpc::detail::packer& out,
                                         const act::grpc::envelope<Message>& content) const
    {
        using enum act::grpc::detail::compression;
        return out.pack(
            act::grpc::detail::message_to_pack{content.message, content.is_compressed ? on : off});
    }
};

namespace act::rpc::detail {

template <grpc::message Message>
struct parts_of<Message> : type_list<> {};

template <class Message>
struct parts_of<grpc::envelope<Message>> : type_list<> {};

template <grpc::message Message>
struct decoder<Message> {
    static void read(reader& in, arena& memory, Message& target)
    {
        grpc::detail::read_message(in, memory, target);
    }
};

template <class Message>
struct decoder<grpc::envelope<Message>> {
    static void read(reader& in, arena& memory, grpc::envelope<Message>& target)
    {
        target.is_compressed = grpc::detail::read_message(in, memory, target.message);
    }
};

} // namespace act::rpc::detail
