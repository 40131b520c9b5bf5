#include "cli/listing_choices.hpp"

#include <algorithm>

#include "text/numbers.hpp"
#include "text/strings.hpp"

namespace rung::cli {

Analysis open_listed(const Arguments& arguments) {
  const std::string& dir = arguments.positional.front();
  if (dir.empty()) {
    throw InputError("DIR is empty; it must be an experiment's directory, LOCAL_DIR/NAME");
  }
  return Analysis::open(dir);
}

bool is_called(const TrialInfo& trial, const std::string& word) {
  return word == trial.label || word == trial.name || word == trial.dir_name ||
         detail::parse_number<std::size_t>(word) == static_cast<std::size_t>(trial.id);
}

const TrialInfo& trial_called(const std::string& word, const Analysis& analysis) {
  const std::vector<TrialInfo>& trials = analysis.trials();
  const auto found =
      std::ranges::find_if(trials, [&](const TrialInfo& t) { return is_called(t, word); });
  if (found == trials.end()) {
    throw InputError("there is no trial " + detail::in_quotes(word) + "; " +
                     (trials.empty() ? "the experiment has none"
                                     : "the ids run from " + trials.front().label + " to " +
                                           trials.back().label));
  }
  return *found;
}

}  // namespace rung::cli
