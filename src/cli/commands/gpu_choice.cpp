#include "cli/commands/gpu_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <vector>

#include "core/text/numbers.hpp"
#include "core/text/strings.hpp"
#include "executors/attempt/supervision.hpp"
#include "os/machine/gpus.hpp"
#include "rung/error.hpp"

namespace rung::cli {

std::size_t pick_gpus(const std::string& list) {
  const std::string subject = "--gpu is " + detail::in_quotes(list);
  std::vector<int> gpus;
  std::istringstream items(list + ',');
  for (std::string item; std::getline(items >> std::ws, item, ',');) {
    const std::optional<int> gpu = detail::parse_number<int>(item);
    if (!gpu || *gpu < 0 || std::ranges::count(gpus, *gpu) > 0) {
      throw InputError(subject + ", but must list different GPUs by number, as in 0,1");
    }
    gpus.push_back(*gpu);
  }
  if (const auto count = std::ssize(detail::visible_gpus(detail::this_machine()).names);
      std::ranges::max(gpus) >= count) {
    throw InputError(
        fmt::format("{}, but {} GPUs are visible, counted from 0; leave it out to run on the CPU",
                    subject, count));
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started.
  ::setenv("CUDA_VISIBLE_DEVICES", detail::visible_devices(gpus).c_str(), 1);
  return gpus.size();
}

}  // namespace rung::cli
