#include "output/logs/log_places.hpp"

#include <system_error>

#include "storage/layout/reserved_names.hpp"

namespace rung::detail {

LogPlaces LogPlaces::for_new_trial() {
  LogPlaces places;
  places.places_.fill({.bytes = no_file});
  return places;
}

std::string LogPlaces::name_of(LogFile file, const LogNames& names) const {
  const auto index = static_cast<std::size_t>(file);
  return (places_.at(index).is_given_up ? second_name_prefix : "") + names.at(index);
}

bool LogPlaces::give_way(const std::filesystem::path& dir, const LogNames& names,
                         LogFileSet just_checked) {
  bool has_given_way = false;
  for (std::size_t i = 0; i < places_.size(); ++i) {
    Place& place = places_.at(i);
    if (place.is_given_up || !place.bytes || just_checked[i]) {
      continue;
    }
    std::error_code absent;
    const auto bytes = static_cast<std::int64_t>(file_size(dir / names.at(i), absent));
    if (!absent && bytes != place.bytes) {
      place.is_given_up = has_given_way = true;
    }
  }
  return has_given_way;
}

void LogPlaces::recall(const std::filesystem::path& dir, const LogNames& names) {
  for (std::size_t i = 0; i < places_.size(); ++i) {
    std::error_code absent;
    Place& place = places_.at(i);
    place.is_given_up =
        place.is_given_up || exists(dir / (second_name_prefix + names.at(i)), absent);
  }
}

void LogPlaces::set_size(LogFile file, std::optional<std::int64_t> bytes) {
  places_.at(static_cast<std::size_t>(file)).bytes = bytes;
}

}  // namespace rung::detail
