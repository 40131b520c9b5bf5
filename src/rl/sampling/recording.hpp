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

/// Recorded steps, which stand in for a sampler's. It goes round and round, and holds one line.
class Recording {
 public:
  /// Reads all of it once, and throws `InputError` with the file and the line of any fault.
  Recording(std::vector<std::filesystem::path> files, Network network,
            std::function<void(std::string)> warn);

  /// Replaces the rollout by the next `rows` steps, put through the filters.
  void take_steps(std::size_t rows, Experience& experience, Rollout& rollout);

  Value save() const;
  /// It starts from the top if the files are no longer the same.
  void restore(const Value& notes);

 private:
  /// False if it had to go back to the top.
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
