#include "rl/sampling/recorder.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <system_error>
#include <utility>

#include "rl/base/metadata.hpp"
#include "rl/base/new_file.hpp"
#include "rl/sampling/packed_array.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

constexpr std::size_t most_steps_in_line = 256;

Value rows_of(std::span<const float> numbers, std::size_t rows) {
  const std::size_t size = numbers.size() / rows;
  Value::List lists;
  for (std::size_t at = 0; at < numbers.size(); at += size) {
    lists.push_back(Value::list({&numbers[at], &numbers[at] + size}));
  }
  return Value::list(std::move(lists));
}

std::filesystem::path begin_recording(const std::filesystem::path& wanted) {
  try {
    return make_new_file(wanted);
  } catch (const std::system_error& error) {
    throw Error(fmt::format("cannot write the config's 'output', '{}': {}", wanted.string(),
                            error.code().message()));
  }
}

}  // namespace

Recorder::Recorder(const std::filesystem::path& dir, const std::string& name, Network network,
                   bool keeps_frames, std::uint64_t seed)
    : file_(begin_recording(dir / (name + ".json"))),
      out_(file_, std::ios::binary),
      network_(std::move(network)),
      keeps_frames_(keeps_frames),
      episode_ids_(derive_seed(seed, file_.stem().string())) {
  flush();
}

void Recorder::observe(Part& part, const Episode& episode,
                       std::span<const std::uint8_t> frames) const {
  if (!keeps_frames_) {
    part.observations.insert(part.observations.end(), episode.observation.begin(),
                             episode.observation.end());
    return;
  }
  // RLlib keeps each pixel's channels together.
  const std::size_t area = network_.frames.shape.height * network_.frames.shape.width;
  for (std::size_t pixel = 0; pixel < area; ++pixel) {
    for (std::size_t at = pixel; at < frames.size(); at += area) {
      part.pixels.push_back(frames[at]);
    }
  }
}

void Recorder::begin_episode(const Episode& episode, std::span<const std::uint8_t> frames) {
  Part& part =
      parts_[episode.copy] = {.episode_id = static_cast<std::int64_t>(episode_ids_.bits() >> 11U),
                              .first_step = episode.length};
  observe(part, episode, frames);
}

void Recorder::add_step(const Episode& episode, std::span<const std::uint8_t> frames, Action action,
                        float log_prob, const Outcome& outcome) {
  const auto found = parts_.find(episode.copy);
  if (found == parts_.end()) {
    // An episode that a checkpoint carried on. What came before this step is unknown.
    begin_episode(episode, frames);
    return;
  }
  Part& part = found->second;
  observe(part, episode, frames);
  part.actions.insert(part.actions.end(), action.values().begin(), action.values().end());
  part.log_probs.push_back(log_prob);
  part.outcomes.push_back(outcome);
  if (outcome.terminated || outcome.truncated || outcome.lost_life ||
      part.outcomes.size() == most_steps_in_line) {
    write(part);
  }
}

Value Recorder::observations_from(const Part& part, std::size_t first) const {
  const std::size_t rows = part.outcomes.size();
  const std::size_t size =
      (keeps_frames_ ? part.pixels.size() : part.observations.size()) / (rows + 1);
  if (!keeps_frames_) {
    return rows_of(std::span(part.observations).subspan(first * size, rows * size), rows);
  }
  const ImageShape shape = network_.frames.stacked();
  return pack_array(std::span(part.pixels).subspan(first * size, rows * size),
                    std::array{rows, shape.height, shape.width, shape.channels});
}

void Recorder::write(Part& part) {
  const std::size_t rows = part.outcomes.size();
  const auto column = [rows](const auto& of_row) {
    Value::List cells;
    for (std::size_t row = 0; row < rows; ++row) {
      cells.emplace_back(of_row(row));
    }
    return Value::list(std::move(cells));
  };
  const auto is_terminal = [&](std::size_t row) {
    return part.outcomes[row].terminated || part.outcomes[row].lost_life;
  };
  const auto choice = [&](std::size_t row) { return static_cast<int>(part.actions[row]); };
  Value batch{
      {"type", "SampleBatch"},
      {"obs", observations_from(part, 0)},
      {"new_obs", observations_from(part, 1)},
      {"actions", is_one_choice(network_.head) ? column(choice) : rows_of(part.actions, rows)},
      {"rewards", column([&](std::size_t row) { return part.outcomes[row].reward; })},
      {"terminateds", column(is_terminal)},
      {"truncateds", column([&](std::size_t row) { return part.outcomes[row].truncated; })},
      {"eps_id", std::vector(rows, part.episode_id)},
      {"t",
       column([&](std::size_t row) { return part.first_step + static_cast<std::int64_t>(row); })}};
  if (network_.head != Head::QValues) {
    batch.set("action_logp", part.log_probs);
    batch.set("action_prob",
              column([&](std::size_t row) { return std::exp(part.log_probs[row]); }));
  }
  out_ << metadata_to_json(batch) << '\n';

  const auto keep_last = [&](auto& numbers) {
    numbers.erase(numbers.begin(),
                  numbers.end() - std::ssize(numbers) / static_cast<std::ptrdiff_t>(rows + 1));
  };
  keep_last(part.observations);
  keep_last(part.pixels);
  part.first_step += static_cast<std::int64_t>(rows);
  part.actions.clear();
  part.log_probs.clear();
  part.outcomes.clear();
}

void Recorder::flush() {
  for (auto& [copy, part] : parts_) {
    if (!part.outcomes.empty()) {
      write(part);
    }
  }
  if (!out_.flush()) {
    throw Error(fmt::format("cannot write the config's 'output', '{}': {}", file_.string(),
                            std::generic_category().message(errno)));
  }
}

}  // namespace rung::rl::detail
