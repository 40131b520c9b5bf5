#pragma once

#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "rung/config.hpp"

namespace rung::test {

struct RecordedStep {
  float action = 0;
  double reward = 0;
  bool terminated = false;
  std::vector<double> observation = {};
};

struct RecordedEpisode {
  std::string purpose = {};
  Config options = {};
  std::vector<double> start = {};
  std::vector<RecordedStep> steps = {};
};

/// A file that record.py wrote.
struct Recording {
  /// The spaces, the time limit and the start distribution.
  std::map<std::string, std::vector<double>> facts = {};
  std::vector<RecordedEpisode> episodes = {};
};

inline std::vector<double> numbers_in(std::istream& words) {
  std::vector<double> numbers;
  for (std::string word; words >> word;) {
    numbers.push_back(std::stod(word));
  }
  return numbers;
}

inline Recording recording_of(const std::string& name) {
  std::ifstream file(RUNG_TEST_SOURCE_DIR "/rl_environments/recordings/" + name + ".txt");
  Recording recording;
  auto& episodes = recording.episodes;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string kind;
    words >> kind;
    if (kind == "episode") {
      episodes.push_back({.purpose = line});
    } else if (kind == "option") {
      std::string key;
      std::string value;
      words >> key >> value;
      episodes.back().options =
          episodes.back().options.with(key, value == "true" ? Value(true) : std::stod(value));
    } else if (kind == "start") {
      episodes.back().start = numbers_in(words);
    } else if (kind == "step") {
      RecordedStep& step = episodes.back().steps.emplace_back();
      words >> step.action >> step.reward >> step.terminated;
      step.observation = numbers_in(words);
    } else if (kind != "source") {
      recording.facts[kind] = numbers_in(words);
    }
  }
  if (episodes.empty()) {
    throw std::runtime_error("there is no recording of " + name);
  }
  return recording;
}

}  // namespace rung::test
