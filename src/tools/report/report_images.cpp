#include <fcntl.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/text/numbers.hpp"
#include "os/files/files.hpp"
#include "output/media/data_url.hpp"
#include "tools/report/report_data.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t most_trials_with_images = 200;
constexpr std::size_t most_images = 24;
constexpr std::size_t most_image_bytes = std::size_t{16} << 20U;

/// Of each series `NAME_STEP.gif` or `.png`, the file of the last step. It goes by what is in the
/// directory, since a path in a result could lead anywhere.
std::vector<std::filesystem::path> newest_images_in(const std::filesystem::path& dir) {
  std::map<std::string, std::pair<std::size_t, std::filesystem::path>> newest;
  std::error_code cause;
  for (std::filesystem::directory_iterator entry(dir, cause), end; !cause && entry != end;
       entry.increment(cause)) {
    const std::filesystem::path& path = entry->path();
    const std::string stem = path.stem();
    const std::size_t bar = stem.rfind('_');
    const std::optional<std::size_t> step = parse_number<std::size_t>(stem.substr(bar + 1));
    if (std::error_code gone; step && (path.extension() == ".gif" || path.extension() == ".png") &&
                              is_regular_file(entry->symlink_status(gone))) {
      auto& kept = newest[stem.substr(0, bar)];
      kept = std::max(kept, std::pair(*step, path));
    }
  }
  std::vector<std::filesystem::path> files;
  files.reserve(newest.size());
  for (const auto& [series, last] : newest) {
    files.push_back(last.second);
  }
  return files;
}

}  // namespace

Value report_images(const Analysis& analysis, std::span<const TrialId> ids, Omissions& omissions) {
  Value::List images;
  std::size_t bytes = 0;
  std::size_t found = 0;
  const auto take_room = [&](std::size_t more) {
    ++found;
    const bool fits = images.size() < most_images && bytes + more <= most_image_bytes;
    bytes += fits ? more : 0;
    return fits;
  };
  const auto add = [&](TrialId id, const std::string& name, Value url) {
    images.push_back({{"label", analysis.trial(id).label},
                      {"name", omissions.shortened(name)},
                      {"url", std::move(url)}});
  };
  for (const TrialId id : ids.first(std::min(ids.size(), most_trials_with_images))) {
    // A study's results hold their images themselves.
    for (const Field& field : analysis.trial(id).last_result.reported()) {
      if (is_image_url(field.value) && take_room(field.value.text().size())) {
        add(id, field.key, field.value);
      }
    }
    for (const char* folder : {"render", "media"}) {
      for (const std::filesystem::path& path : newest_images_in(analysis.dir(id) / folder)) {
        const File file(path, O_RDONLY);
        if (const auto size = static_cast<std::size_t>(file.size()); take_room(size)) {
          add(id, path.stem(), image_url(path.extension() == ".png", file.read_at(0, size)));
        }
      }
    }
  }
  omissions.note("newest images", images.size(), found, "the rest are in the trials' directories");
  if (found > 0) {
    omissions.note("trials' images", most_trials_with_images, ids.size(),
                   "only the first trials were looked at");
  }
  return Value::list(std::move(images));
}

}  // namespace rung::detail
