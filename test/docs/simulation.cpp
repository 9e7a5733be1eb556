#include "context.hpp"

#include <act/sim.hpp>

namespace manual::simulation_page {

void show_simulation()
{
#include "simulation/simulation.inc"
}

void show_a_faulty_service()
{
#include "simulation/a_faulty_service.inc"
}

} // namespace manual::simulation_page
