#include "rung/plugin.hpp"

#include "rung/rl/catalog.hpp"

RUNG_PLUGIN(registry) { rung::rl::add_to(registry); }
