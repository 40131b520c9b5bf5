#pragma once

#include "rl/networks/torch_backend.hpp"

/// What rl.so looks up in rl_torch.so.
extern "C" [[gnu::visibility("default")]] const rung::rl::detail::TorchBackend*
rung_torch_backend();
