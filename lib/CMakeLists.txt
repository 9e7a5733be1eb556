act_add_layer(core)
act_add_layer(proactor USES core)
act_add_layer(reference USES core proactor)
act_add_layer(services USES core proactor)
act_add_layer(inspect USES core proactor)
act_add_layer(topic USES core proactor)
act_add_layer(reduce USES core proactor services)
act_add_layer(channel USES core proactor services)

get_property(layers GLOBAL PROPERTY ACT_LAYERS)
act_add_library(act EXPORT_NAME act LAYERS ${layers})

if(Liburing_FOUND)
    target_compile_definitions(act_services PRIVATE ACT_HAS_LIBURING)
    target_link_libraries(act_services PRIVATE PkgConfig::Liburing)
    target_link_libraries(act PRIVATE PkgConfig::Liburing)
endif()

act_add_layer(rpc USES ${layers})
target_link_libraries(act_rpc PUBLIC MsgpackCxx::MsgpackCxx)

act_add_library(act-rpc EXPORT_NAME rpc LAYERS rpc)
target_link_libraries(act-rpc PUBLIC act MsgpackCxx::MsgpackCxx)

act_add_layer(sim USES ${layers} rpc)
target_link_libraries(act_sim PUBLIC MsgpackCxx::MsgpackCxx)

act_add_library(act-sim EXPORT_NAME sim LAYERS sim)
target_link_libraries(act-sim PUBLIC act-rpc)

if(ACT_USE_NATS AND nlohmann_json_FOUND)
    act_add_layer(nats USES ${layers} rpc)
    target_link_libraries(act_nats PUBLIC MsgpackCxx::MsgpackCxx PRIVATE nlohmann_json::nlohmann_json)

    act_add_library(act-nats EXPORT_NAME nats LAYERS nats)
    target_link_libraries(act-nats PUBLIC act-rpc)
endif()

if(ACT_USE_GRPC AND TARGET protobuf::libprotoc AND TARGET protobuf::protoc AND Nghttp2_FOUND AND ZLIB_FOUND)
    act_add_layer(grpc USES ${layers} rpc)
    target_link_libraries(act_grpc
        PUBLIC MsgpackCxx::MsgpackCxx protobuf::libprotobuf PkgConfig::Nghttp2 ZLIB::ZLIB)

    act_add_library(act-grpc EXPORT_NAME grpc LAYERS grpc)
    target_link_libraries(act-grpc
        PUBLIC act-rpc protobuf::libprotobuf PRIVATE PkgConfig::Nghttp2 ZLIB::ZLIB)
elseif(ACT_USE_GRPC)
    message(STATUS "Leaving out act::grpc: it needs protobuf with protoc and libprotoc, nghttp2 and zlib")
endif()

set_source_files_properties(proactor/asio_internals.cpp PROPERTIES
    COMPILE_OPTIONS -fno-access-control
    SKIP_PRECOMPILE_HEADERS ON
    SKIP_UNITY_BUILD_INCLUSION ON)
