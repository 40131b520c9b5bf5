#pragma once

#include <filesystem>
#include <functional>

#include "rung/result.hpp"

namespace rung::detail {

/// Moves each image of a stamped result into `media/KEY_STEP.FORMAT` under the trial's directory,
/// and leaves that path in its place. So the store and the other logs stay small.
void move_images_to_files(Result& result,
                          const std::function<std::filesystem::path()>& make_trial_dir,
                          bool shows_in_tensorboard);

}  // namespace rung::detail
