#pragma once

#include <filesystem>
#include <span>

#include "rl/networks/torch_backend.hpp"

namespace rung::rl::detail::libtorch {

/// See `TorchBackend::write_script`.
void write_script(const LearnerSpec& spec, std::span<const float> weights,
                  const Affine& observations, const Affine& actions,
                  const std::filesystem::path& file);

}  // namespace rung::rl::detail::libtorch
