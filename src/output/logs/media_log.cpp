#include "output/logs/media_log.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cctype>
#include <string>

#include "core/text/crc32c.hpp"
#include "os/files/files.hpp"
#include "output/logs/tensorboard.hpp"
#include "output/media/data_url.hpp"

namespace rung::detail {
namespace {

/// A key that has to be changed gets a checksum, so that no two share a file.
std::string file_stem_of(const std::string& key) {
  std::string stem = key.substr(0, 100);
  std::ranges::replace_if(
      stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '/'; }, '_');
  const bool is_plain = stem == key && !key.empty();
  std::ranges::replace(stem, '/', '-');
  return is_plain ? stem : stem + '-' + std::to_string(crc32c(key));
}

}  // namespace

void move_images_to_files(Result& result,
                          const std::function<std::filesystem::path()>& make_trial_dir,
                          bool shows_in_tensorboard) {
  for (const Field& field : result.reported()) {
    const std::optional<EncodedImage> image = decode_data_url(field.value, field.key);
    if (!image) {
      continue;
    }
    const std::filesystem::path dir = make_trial_dir() / "media";
    const std::string name = file_stem_of(field.key) + '_' + std::to_string(result.step()) + '.' +
                             std::string(image->format);
    make_directories(dir);
    File(dir / name, O_WRONLY | O_CREAT | O_TRUNC).write(image->bytes);
    if (shows_in_tensorboard) {
      // A file for each attempt, since one that was killed may end in half a record.
      std::string attempt = std::to_string(result.attempt());
      attempt.insert(0, 10 - attempt.size(), '0');
      const File events(dir / ("events.out.tfevents." + attempt + ".rung"),
                        O_WRONLY | O_CREAT | O_APPEND);
      std::string records;
      append_tensorboard_image(records, result, field.key, *image);
      events.write(records);
    }
    result.set(field.key, "media/" + name);
  }
}

}  // namespace rung::detail
