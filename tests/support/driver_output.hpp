#pragma once

#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rung/trial_info.hpp"

namespace rung::test {

/// The lines `WORD TRIAL NUMBER` that `doomed_driver` printed.
inline std::vector<std::pair<TrialId, std::int64_t>> said(const std::string& output,
                                                          std::string_view wanted) {
  std::vector<std::pair<TrialId, std::int64_t>> found;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::pair<TrialId, std::int64_t> numbers;
    if (std::string word; words >> word >> numbers.first >> numbers.second && word == wanted) {
      found.push_back(numbers);
    }
  }
  return found;
}

}  // namespace rung::test
