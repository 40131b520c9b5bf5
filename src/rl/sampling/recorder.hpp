#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "rl/networks/network.hpp"
#include "rung/rl/callbacks.hpp"

namespace rung::rl::detail {

/// Writes what is sampled as RLlib's JSON sample batches, in the environment's own units. Each line
/// is a part of one episode.
class Recorder {
 public:
  /// Creates a new file in `dir`, and never overwrites one. It gets the network's frames if
  /// `keeps_frames`, or else whole observations.
  Recorder(const std::filesystem::path& dir, const std::string& name, Network network,
           bool keeps_frames, std::uint64_t seed);

  void begin_episode(const Episode& episode, std::span<const std::uint8_t> frames);
  /// The episode and the frames are those after the step.
  void add_step(const Episode& episode, std::span<const std::uint8_t> frames, Action action,
                float log_prob, const Outcome& outcome);
  /// Writes all steps so far. Throws `Error` if the file has not taken them.
  void flush();

 private:
  /// It has one observation more than it has steps.
  struct Part {
    std::int64_t episode_id = 0;
    std::int64_t first_step = 0;
    std::vector<float> observations = {};
    std::vector<std::uint8_t> pixels = {};
    std::vector<float> actions = {};
    std::vector<float> log_probs = {};
    std::vector<Outcome> outcomes = {};
  };

  void observe(Part& part, const Episode& episode, std::span<const std::uint8_t> frames) const;
  Value observations_from(const Part& part, std::size_t first) const;
  void write(Part& part);

  std::filesystem::path file_;
  std::ofstream out_;
  Network network_;
  bool keeps_frames_;
  Random episode_ids_;
  /// By copy.
  std::map<std::size_t, Part> parts_;
};

}  // namespace rung::rl::detail
