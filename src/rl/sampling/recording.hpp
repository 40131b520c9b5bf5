#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include "rl/sampling/rollout.hpp"
#include "rl/sampling/sample_batch.hpp"

namespace rung::rl::detail {

/// The files that some paths or patterns name, with the `.json` files of each directory. Throws
/// `InputError` if one names none.
std::vector<std::filesystem::path> find_recordings(const std::vector<std::string>& inputs);

/// Reads recorded steps in place of a sampler. It keeps one line in memory, and starts again after
/// the last file.
class Recording {
 public:
  /// Reads all of it once, and throws `InputError` with the file and the line of any fault.
  Recording(std::vector<std::filesystem::path> files, Network network,
            std::function<void(std::string)> warn);

  /// Replaces the rollout by the next `rows` steps, put through the filters.
  void take_steps(std::size_t rows, Experience& experience, Rollout& rollout);

  Value save() const;
  /// It starts from the top if the files are no longer the same.
  void restore(const Value& metadata);

 private:
  /// Returns false if it wrapped round to the first file.
  bool next_line();
  void add_observation(std::span<const float> all, ObservationFilter& filter,
                       std::vector<float>& numbers, std::vector<std::uint8_t>& frames) const;

  std::vector<std::filesystem::path> files_;
  Network network_;
  std::function<void(std::string)> warn_;
  std::size_t total_rows_ = 0;

  std::size_t file_ = 0;
  std::ifstream in_;
  std::size_t line_ = 0;
  SampleBatch batch_;
  std::size_t row_ = 0;
  double discounted_sum_ = 0;
};

}  // namespace rung::rl::detail
