// A plugin for protoc. For NAME.proto it writes NAME.act.hpp, in which each service is a namespace
// that declares its methods.

#include <fmt/format.h>
#include <google/protobuf/compiler/code_generator.h>
#include <google/protobuf/compiler/cpp/names.h>
#include <google/protobuf/compiler/plugin.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/printer.h>
#include <google/protobuf/io/zero_copy_stream.h>

#include <cctype>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>

namespace {

namespace protobuf = google::protobuf;
namespace cpp = protobuf::compiler::cpp;

/// A keyword of C++ gets an underscore after it, as in protoc's own code.
std::string as_identifier(const std::string& name)
{
    constexpr std::string_view keywords =
        " NULL alignas alignof and and_eq asm auto bitand bitor bool break case catch char class "
        "compl"
        " const const_cast constexpr continue decltype default delete do double dynamic_cast else "
        "enum"
        " explicit export extern false float for friend goto if inline int long mutable namespace "
        "new"
        " noexcept not not_eq nullptr operator or or_eq private protected public register"
        " reinterpret_cast return short signed sizeof static static_assert static_cast struct "
        "switch"
        " template this thread_local throw true try typedef typeid typename union unsigned using"
        " virtual void volatile wchar_t while xor xor_eq char8_t char16_t char32_t co_await "
        "co_return"
        " co_yield concept consteval constinit requires ";
    return keywords.find(' ' + name + ' ') == std::string_view::npos ? name : name + '_';
}

/// As protoc names the namespace of the messages.
std::string namespace_of(const protobuf::ServiceDescriptor& service)
{
    const std::string_view full_name = service.full_name();
    std::string nested;
    for (const auto part : std::views::split(full_name, '.')) {
        nested += (nested.empty() ? "" : "::") + as_identifier({part.begin(), part.end()});
    }
    return nested;
}

std::string type_of(const protobuf::Descriptor* message, bool is_stream)
{
    const std::string name = cpp::QualifiedClassName(message);
    return is_stream ? fmt::format("::act::rpc::stream<{}>", name) : name;
}

std::string declaration_of(const protobuf::MethodDescriptor& method)
{
    const bool is_safe =
        method.options().idempotency_level() != protobuf::MethodOptions::IDEMPOTENCY_UNKNOWN;
    return fmt::format("inline constexpr ::act::rpc::method<{}({})> {}{{\"{}/{}\"{}}};\n",
                       type_of(method.output_type(), method.server_streaming()),
                       type_of(method.input_type(), method.client_streaming()),
                       as_identifier(std::string{method.name()}), method.service()->full_name(),
                       method.name(), is_safe ? ", ::act::rpc::safe_to_repeat" : "");
}

/// A linker drops a file of a static library that nothing refers to, as one that has only services.
/// Reflection could then not describe them.
std::string reference_to_descriptors(const protobuf::FileDescriptor& file)
{
    if (file.service_count() == 0 ||
        file.options().optimize_for() == protobuf::FileOptions::LITE_RUNTIME) {
        return {};
    }
    std::string id;
    for (const char each : file.name()) {
        const auto byte = static_cast<unsigned char>(each);
        id += std::isalnum(byte) != 0 ? std::string{each} : fmt::format("_{:02x}", byte);
    }
    return fmt::format(
        "\n[[gnu::used]] inline const void* const act_keeps_{0} = &descriptor_table_{0};\n", id);
}

class generator final : public protobuf::compiler::CodeGenerator {
public:
    bool Generate(const protobuf::FileDescriptor* file, const std::string& /*parameter*/,
                  protobuf::compiler::GeneratorContext* context,
                  std::string* /*error*/) const override
    {
        const std::string stem = protobuf::compiler::StripProto(std::string{file->name()});
        std::string text =
            fmt::format("// Written by protoc-gen-act. Do not edit.\n#pragma once\n\n"
                        "#include \"{}.pb.h\"\n\n#include <act/grpc.hpp>\n",
                        stem);
        text += reference_to_descriptors(*file);
        for (int index = 0; index < file->service_count(); ++index) {
            const protobuf::ServiceDescriptor& service = *file->service(index);
            text += fmt::format("\nnamespace {} {{\n", namespace_of(service));
            for (int method = 0; method < service.method_count(); ++method) {
                text += declaration_of(*service.method(method));
            }
            text += "}\n";
        }
        const std::unique_ptr<protobuf::io::ZeroCopyOutputStream> out{
            context->Open(stem + ".act.hpp")};
        protobuf::io::Printer{out.get(), '$'}.PrintRaw(text);
        return true;
    }

    [[nodiscard]] std::uint64_t GetSupportedFeatures() const override
    {
        return FEATURE_PROTO3_OPTIONAL;
    }
};

} // namespace

int main(int argc, char** argv)
{
    const generator plugin;
    return protobuf::compiler::PluginMain(argc, argv, &plugin);
}
