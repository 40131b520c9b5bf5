#include "rung/trial_info.hpp"

#include <string_view>
#include <unordered_map>

#include "api/result_access.hpp"

namespace rung {

Result TrialInfo::outcome() const {
  Result judged = last_result;
  if (earlier_numbers.empty() && !best_result) {
    return judged;
  }
  // `Result::set` searches, and each step may have brought a new key.
  std::vector<Field>& fields = detail::ResultAccess::reported(judged);
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Field& field : last_result.reported()) {
    places.emplace(field.key, places.size());
  }
  const auto take_numbers = [&](const std::vector<Field>& others) {
    for (const Field& field : others) {
      if (!field.value.number()) {
        continue;
      }
      if (const auto [place, is_new] = places.try_emplace(field.key, fields.size()); is_new) {
        fields.push_back(field);
      } else {
        fields[place->second].value = field.value;
      }
    }
  };
  take_numbers(earlier_numbers);
  if (best_result) {
    take_numbers(best_result->reported());
  }
  return judged;
}

}  // namespace rung
