#pragma once

#include "annex.hpp"
#include "process.hpp"

#include <act/rpc/jobs.hpp>
#include <act/rpc/topics.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace simulation {

/// Gives each caller its own text back, in every way that a method can, and publishes a count.
class back_end final : public process {
public:
    back_end(stage& on, std::size_t index);

    void work() override;
    void replace_part() override;
    void drain() override;

private:
    struct producer;

    void open_annex();
    void compute();
    void bind_calls();
    void bind_partitions();
    void start_stream(act::ticket<std::string> out, std::string text, std::size_t count);
    void produce(const std::shared_ptr<producer>& stream);
    void publish();

    act::sim::faulty_service service_;
    act::timer_service timers_;
    act::topic<std::uint64_t> numbers_;
    act::rpc::exported_topics exported_;
    act::rpc::job_provider jobs_;
    std::optional<annex<act::rpc::server>> annex_;
    std::optional<act::sim::listener> annex_listener_;
    std::uint64_t published_ = 0;
    std::uint64_t to_publish_ = 0;
};

} // namespace simulation
