#include <act/sim/faulty_service.hpp>

#include "sim/checks.hpp"

#include <memory>
#include <optional>

namespace act::sim {

faulty_service::faulty_service(world& in, const initiator& loop, const service_faults& faults)
    : world_{in}, handle_{loop, *this}, faults_{faults}
{
    detail::check_delays(faults.min_delay, faults.max_delay);
    detail::check_chance("repeat", faults.repeat);
    detail::check_chance("lose", faults.lose);
    detail::check_chance("drop", faults.drop);
}

void faulty_service::complete(ticket<void> work)
{
    auto again = [loop = handle_.loop(), token = work.token()] { loop.complete(token); };
    serve(
        std::move(work),
        [](any_ticket erased) { ticket<void>::restore(std::move(erased)).complete(); },
        std::move(again));
}

void faulty_service::serve(any_ticket work, act::detail::unique_function<void(any_ticket)> answer,
                           act::detail::unique_function<void()> answer_again)
{
    work.on_cancel(nullptr); // Its last holder set this hook, and may be gone when it is called.
    ++counts_.served;
    random_source& random = world_.random();
    if (random.chance(faults_.lose)) {
        ++counts_.lost;
        // Its own hook keeps the ticket, and so lets go of it when the operation is stopped.
        const auto kept = std::make_shared<any_ticket>(std::move(work));
        kept->on_cancel([kept] {});
        return;
    }
    const clock::duration delay = next_delay();
    if (random.chance(faults_.drop)) {
        ++counts_.dropped;
        world_.after(delay, [dropped = std::move(work)] {});
        return;
    }
    std::optional<clock::duration> until_repeat;
    if (random.chance(faults_.repeat)) {
        ++counts_.repeated;
        until_repeat = next_delay();
    }
    world_.after(delay, [&in = world_, work = std::move(work), answer = std::move(answer),
                         again = std::move(answer_again), until_repeat]() mutable {
        answer(std::move(work));
        if (until_repeat) {
            in.after(*until_repeat, std::move(again));
        }
    });
}

clock::duration faulty_service::next_delay()
{
    return world_.random().between(faults_.min_delay, faults_.max_delay);
}

} // namespace act::sim
