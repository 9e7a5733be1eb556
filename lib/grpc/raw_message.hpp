// The messages of gRPC's standard services, by the numbers of their fields. Generated code for them
// would clash with a program's own copy.
#pragma once

#include <act/grpc/message.hpp>

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/unknown_field_set.h>

#include <optional>
#include <string>

namespace act::grpc::detail {

/// It keeps every field as an unknown one.
using raw_message = google::protobuf::Empty;
using raw_fields = google::protobuf::UnknownFieldSet;

[[nodiscard]] inline raw_fields& fields_of(raw_message& message)
{
    return *raw_message::GetReflection()->MutableUnknownFields(&message);
}

[[nodiscard]] inline const raw_fields& fields_of(const raw_message& message)
{
    return raw_message::GetReflection()->GetUnknownFields(message);
}

/// Null if there is no such field. Of several, the last counts.
[[nodiscard]] inline const google::protobuf::UnknownField*
find_field(const raw_fields& fields, int number, google::protobuf::UnknownField::Type type)
{
    for (int index = fields.field_count() - 1; index >= 0; --index) {
        if (const auto& each = fields.field(index);
            each.number() == number && each.type() == type) {
            return &each;
        }
    }
    return nullptr;
}

[[nodiscard]] inline std::optional<std::string> text_field(const raw_fields& fields, int number)
{
    const auto* const found =
        find_field(fields, number, google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED);
    return found != nullptr ? std::optional{std::string{found->length_delimited()}} : std::nullopt;
}

inline void add_message_field(raw_fields& to, int number, const raw_message& content)
{
    to.AddLengthDelimited(number, content.SerializeAsString());
}

} // namespace act::grpc::detail
