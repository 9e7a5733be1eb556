#include "grpc/raw_message.hpp"

#include <act/grpc/reflection.hpp>
#include <act/grpc/status.hpp>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/text_format.h>

#include <set>
#include <vector>

namespace act::grpc {
namespace {

using detail::fields_of;
using detail::raw_message;
using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;

/// The fields of `ServerReflectionRequest`.
enum question : std::uint8_t {
    host = 1,
    file_by_name = 3,
    file_with_symbol = 4,
    file_with_extension = 5,
    extensions_of_type = 6,
    all_services = 7,
};

/// Those of `ServerReflectionResponse`.
enum answer : std::uint8_t {
    valid_host = 1,
    original_request = 2,
    files = 4,
    extension_numbers = 5,
    service_names = 6,
    refusal = 7,
};

constexpr const char* health_schema = R"(
    name: "grpc/health/v1/health.proto" package: "grpc.health.v1" syntax: "proto3"
    message_type {
        name: "HealthCheckRequest"
        field { name: "service" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING }
    }
    message_type {
        name: "HealthCheckResponse"
        field { name: "status" number: 1 label: LABEL_OPTIONAL type_name: "ServingStatus" }
        enum_type {
            name: "ServingStatus"
            value { name: "UNKNOWN" number: 0 }
            value { name: "SERVING" number: 1 }
            value { name: "NOT_SERVING" number: 2 }
            value { name: "SERVICE_UNKNOWN" number: 3 }
        }
    }
    service {
        name: "Health"
        method { name: "Check" input_type: "HealthCheckRequest" output_type: "HealthCheckResponse" }
        method {
            name: "Watch" input_type: "HealthCheckRequest" output_type: "HealthCheckResponse"
            server_streaming: true
        }
    })";

class reflector {
public:
    explicit reflector(std::weak_ptr<const rpc::detail::method_table> methods)
        : methods_{std::move(methods)}
    {
        google::protobuf::FileDescriptorProto schema;
        google::protobuf::TextFormat::ParseFromString(health_schema, &schema);
        own_.BuildFile(schema);
    }

    [[nodiscard]] raw_message respond(const raw_message& request) const
    {
        raw_message response;
        const detail::raw_fields& asked = fields_of(request);
        fields_of(response).AddLengthDelimited(valid_host,
                                               detail::text_field(asked, host).value_or(""));
        detail::add_message_field(fields_of(response), original_request, request);
        if (detail::text_field(asked, all_services)) {
            detail::add_message_field(fields_of(response), service_names, services());
        } else if (const auto type = detail::text_field(asked, extensions_of_type)) {
            add_extensions(response, *type);
        } else if (const FileDescriptor* const file = file_for(asked, program())) {
            add_files(response, *file);
        } else if (const FileDescriptor* const own = file_for(asked, own_)) {
            add_files(response, *own);
        } else {
            add_refusal(response);
        }
        return response;
    }

private:
    static const DescriptorPool& program() { return *DescriptorPool::generated_pool(); }

    static const FileDescriptor* file_for(const detail::raw_fields& asked,
                                          const DescriptorPool& pool)
    {
        if (const auto name = detail::text_field(asked, file_by_name)) {
            return pool.FindFileByName(*name);
        }
        if (const auto symbol = detail::text_field(asked, file_with_symbol)) {
            return pool.FindFileContainingSymbol(*symbol);
        }
        detail::raw_fields extension;
        if (!extension.ParseFromString(
                detail::text_field(asked, file_with_extension).value_or(""))) {
            return nullptr;
        }
        const auto* const type =
            pool.FindMessageTypeByName(detail::text_field(extension, 1).value_or(""));
        const auto* const number =
            detail::find_field(extension, 2, google::protobuf::UnknownField::TYPE_VARINT);
        const auto* const found =
            type != nullptr && number != nullptr
                ? pool.FindExtensionByNumber(type, static_cast<int>(number->varint()))
                : nullptr;
        return found != nullptr ? found->file() : nullptr;
    }

    /// Those that are bound and can be described.
    [[nodiscard]] raw_message services() const
    {
        std::set<std::string> names;
        if (const auto methods = methods_.lock()) {
            for (const std::string& method : methods->names()) {
                names.insert(method.substr(0, method.find('/')));
            }
        }
        raw_message list;
        for (const std::string& name : names) {
            if (program().FindServiceByName(name) != nullptr ||
                own_.FindServiceByName(name) != nullptr) {
                raw_message service;
                fields_of(service).AddLengthDelimited(1, name);
                detail::add_message_field(fields_of(list), 1, service);
            }
        }
        return list;
    }

    /// `wanted` comes first, and then all that it imports.
    static void add_files(raw_message& response, const FileDescriptor& wanted)
    {
        raw_message list;
        std::vector<const FileDescriptor*> found{&wanted};
        std::set<const FileDescriptor*> seen{&wanted};
        while (!found.empty()) {
            const FileDescriptor& next = *found.back();
            found.pop_back();
            google::protobuf::FileDescriptorProto described;
            next.CopyTo(&described);
            fields_of(list).AddLengthDelimited(1, described.SerializeAsString());
            for (int index = 0; index < next.dependency_count(); ++index) {
                if (seen.insert(next.dependency(index)).second) {
                    found.push_back(next.dependency(index));
                }
            }
        }
        detail::add_message_field(fields_of(response), files, list);
    }

    static void add_extensions(raw_message& response, const std::string& name)
    {
        const auto* const type = program().FindMessageTypeByName(name);
        if (type == nullptr) {
            add_refusal(response);
            return;
        }
        std::vector<const google::protobuf::FieldDescriptor*> extensions;
        program().FindAllExtensions(type, &extensions);
        raw_message list;
        fields_of(list).AddLengthDelimited(1, name);
        for (const auto* const each : extensions) {
            fields_of(list).AddVarint(2, static_cast<std::uint64_t>(each->number()));
        }
        detail::add_message_field(fields_of(response), extension_numbers, list);
    }

    static void add_refusal(raw_message& response)
    {
        raw_message why;
        fields_of(why).AddVarint(1, static_cast<std::uint64_t>(status::not_found));
        fields_of(why).AddLengthDelimited(2, "not found");
        detail::add_message_field(fields_of(response), refusal, why);
    }

    std::weak_ptr<const rpc::detail::method_table> methods_;
    DescriptorPool own_;
};

asio::awaitable<void> reflect(const reflector& on, rpc::stream_reader<raw_message> requests,
                              rpc::stream_writer<raw_message> responses)
{
    while (const std::optional<raw_message> next =
               co_await requests.async_next(asio::use_awaitable)) {
        const raw_message response = on.respond(*next);
        co_await responses.async_write(response, asio::use_awaitable);
    }
}

} // namespace

void enable_reflection(rpc::server& server)
{
    const auto shared = std::make_shared<const reflector>(server.table());
    for (const std::string version : {"v1", "v1alpha"}) {
        server.bind("grpc.reflection." + version + ".ServerReflection/ServerReflectionInfo",
                    [shared](rpc::stream_reader<raw_message> requests,
                             rpc::stream_writer<raw_message> responses) {
                        return reflect(*shared, std::move(requests), std::move(responses));
                    });
    }
}

} // namespace act::grpc
