#include "rl/plugin/torch_entry.hpp"

const rung::rl::detail::TorchBackend* rung_torch_backend() {
  return &rung::rl::detail::torch_backend();
}
