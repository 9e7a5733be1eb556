#include "support/nats.hpp"

#ifdef SAMPLES_HAVE_NATS
#include <act/nats.hpp>
#endif

#include <list>
#include <optional>
#include <stdexcept>
#include <system_error>

namespace sample {

command_line& nats_flags::add_to(command_line& flags)
{
    return flags.option("nats", "A NATS server to work through: nats://HOST:PORT,...", url)
        .option("subject", "The subject to use there", subject);
}

#ifdef SAMPLES_HAVE_NATS

struct nats_access::state {
    state(asio::io_context& context, act::initiator on, const std::string& url)
        : io{context}, loop{std::move(on)}, broker{url}
    {
    }

    asio::io_context& io;
    act::initiator loop;
    act::nats::broker broker;
    std::list<act::nats::service> services;
    std::list<act::nats::exported_topics> exports;
};

nats_access::nats_access(asio::io_context& io, const act::initiator& loop, const nats_flags& chosen)
    : subject_{chosen.subject},
      state_{chosen.url.empty() ? nullptr : std::make_unique<state>(io, loop, chosen.url)}
{
}

act::rpc::options nats_access::dialling() const
{
    return state_ ? state_->broker.dialling() : act::rpc::options{};
}

void nats_access::serve(act::rpc::server& server, const std::string& suffix)
{
    if (!state_) {
        return;
    }
    std::optional<act::error> outcome;
    state_->services.emplace_back(state_->loop, state_->broker, server, subject_ + suffix)
        .async_wait_ready([&](act::error error) { outcome = error; });
    while (!outcome) {
        state_->io.run_one();
    }
    if (*outcome) {
        throw act::system_error{*outcome};
    }
}

void nats_access::publish(const act::topic<act::buffer>& offered,
                          const act::subscriber_options& chosen)
{
    const auto give_up = [](const std::string& name, act::error error) {
        throw std::runtime_error{fmt::format("cannot publish {}: {}", name, error.message())};
    };
    state_->exports.emplace_back(state_->loop, state_->broker, subject_, give_up)
        .add(offered, chosen, {.allow_push_back = true});
}

nats_access::buffer_source nats_access::topics() const
{
    return {[remote = act::nats::remote_topics{state_->broker, subject_}](
                act::subscription<act::buffer> starting) { remote.attach(std::move(starting)); }};
}

#else

namespace {

[[noreturn]] void refuse_nats()
{
    throw std::invalid_argument{"--nats needs act::nats, which was not built: install libnats-dev"};
}

} // namespace

struct nats_access::state {};

nats_access::nats_access(asio::io_context& /*io*/, const act::initiator& /*loop*/,
                         const nats_flags& chosen)
{
    if (!chosen.url.empty()) {
        refuse_nats();
    }
}

act::rpc::options nats_access::dialling() const
{
    return {};
}

void nats_access::serve(act::rpc::server& /*server*/, const std::string& /*suffix*/) {}

void nats_access::publish(const act::topic<act::buffer>& /*offered*/,
                          const act::subscriber_options& /*chosen*/)
{
    refuse_nats();
}

nats_access::buffer_source nats_access::topics() const
{
    refuse_nats();
}

#endif

nats_access::~nats_access() = default;

} // namespace sample
