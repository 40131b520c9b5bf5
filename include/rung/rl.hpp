#pragma once

// All of the target rung::rl, except <rung/rl/torch.hpp>, which includes LibTorch.

#include "rung/rl/callbacks.hpp"
#include "rung/rl/catalog.hpp"
#include "rung/rl/environment.hpp"
#include "rung/rl/optimizer.hpp"
#include "rung/rl/policy.hpp"
