#include "os/machine/gpus.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <sstream>
#include <string_view>
#include <system_error>

namespace rung::detail {
namespace {

/// As CUDA does, this ignores what follows the digits.
std::optional<std::size_t> device_index(std::string_view text) {
  std::size_t index = 0;
  const bool is_number = std::from_chars(text.begin(), text.end(), index).ec == std::errc();
  return is_number ? std::optional(index) : std::nullopt;
}

/// A container may be given CUDA without NVML. It has nodes only for its own devices.
InstalledGpus gpus_by_device_nodes(const std::filesystem::path& root) {
  namespace fs = std::filesystem;
  constexpr std::string_view prefix = "nvidia";
  std::size_t count = 0;
  std::error_code error;
  for (fs::directory_iterator entry(root / "dev", error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(prefix) && device_index(name.substr(prefix.size()))) {
      ++count;
    }
  }
  // Under WSL one node stands for every device, so only the first is certain.
  const bool has_wsl_gpu = fs::exists(root / "dev/dxg", error) &&
                           fs::exists(root / "usr/lib/wsl/lib/libcuda.so.1", error);
  return InstalledGpus(count == 0 && has_wsl_gpu ? 1 : count);
}

VisibleGpus all_devices(const InstalledGpus& installed) {
  VisibleGpus visible;
  for (const InstalledGpu& gpu : installed) {
    for (const MigDevice& part : gpu.parts) {
      visible.names.push_back(part.uuid);
      visible.has_mig_device = true;
    }
  }
  // Beside MIG devices CUDA gives whole GPUs no index.
  const bool needs_uuids = std::ranges::any_of(installed, &InstalledGpu::is_in_mig_mode);
  for (const InstalledGpu& gpu : installed) {
    if (!gpu.is_in_mig_mode) {
      visible.names.push_back(needs_uuids ? gpu.uuid : std::to_string(visible.names.size()));
    }
  }
  return visible;
}

/// What an entry of the list stands for.
struct NamedDevice {
  /// Identifies the device, whether the list names it by index or by UUID.
  std::string identity;
  bool is_mig;
};

/// A GPU in MIG mode stands for its first part.
std::optional<NamedDevice> device_of(const InstalledGpu& gpu, const std::string& identity) {
  if (!gpu.is_in_mig_mode) {
    return NamedDevice{identity, false};
  }
  return gpu.parts.empty() ? std::nullopt : std::optional(NamedDevice{gpu.parts[0].uuid, true});
}

/// The older form of a MIG id is `MIG-GPU-8932f937/7/0`.
bool names_part(std::string_view entry, const InstalledGpu& gpu, const MigDevice& part) {
  const std::size_t slash = entry.find('/');
  if (slash == std::string_view::npos) {
    return part.uuid.starts_with(entry);
  }
  return gpu.uuid.starts_with(entry.substr(4, slash - 4)) && entry.substr(slash) == part.place;
}

/// Any start of a UUID will do, if it is no other's.
std::optional<NamedDevice> device_by_uuid(const std::string& entry,
                                          const InstalledGpus& installed) {
  const bool is_mig = entry.starts_with("MIG-");
  std::vector<std::optional<NamedDevice>> matches;
  for (const InstalledGpu& gpu : installed) {
    if (gpu.uuid.empty()) {
      // Without NVML a UUID cannot be checked, so it is accepted.
      return NamedDevice{entry, is_mig};
    }
    if (gpu.uuid.starts_with(entry)) {
      matches.push_back(device_of(gpu, gpu.uuid));
    }
    for (const MigDevice& part : gpu.parts) {
      if (is_mig && names_part(entry, gpu, part)) {
        matches.emplace_back(NamedDevice{part.uuid, true});
      }
    }
  }
  return matches.size() == 1 ? matches[0] : std::nullopt;
}

std::optional<NamedDevice> device_by_index(const std::string& entry,
                                           const InstalledGpus& installed) {
  const std::size_t index = device_index(entry).value_or(installed.size());
  return index < installed.size() ? device_of(installed[index], std::to_string(index))
                                  : std::nullopt;
}

/// CUDA reads up to the first bad entry, and refuses a list that names a device twice. The first
/// entry decides whether all are indices or UUIDs.
VisibleGpus listed_devices(const std::string& list, const InstalledGpus& installed) {
  VisibleGpus visible;
  std::set<std::string> seen;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries >> std::ws, entry, ',');) {
    entry.erase(entry.find_last_not_of(' ') + 1);
    const bool is_uuid = entry.starts_with("GPU-") || entry.starts_with("MIG-");
    if (!visible.names.empty() && is_uuid == device_index(visible.names[0]).has_value()) {
      break;
    }
    const std::optional<NamedDevice> device =
        is_uuid ? device_by_uuid(entry, installed) : device_by_index(entry, installed);
    if (!device) {
      break;
    }
    if (!seen.insert(device->identity).second) {
      return {};
    }
    visible.names.push_back(entry);
    visible.has_mig_device = visible.has_mig_device || device->is_mig;
  }
  if (!visible.has_mig_device) {
    visible.names.resize(std::min(visible.names.size(), installed.size()));
  }
  return visible;
}

}  // namespace

VisibleGpus visible_gpus(const Machine& machine) {
  const std::optional<std::string>& list = machine.cuda_visible_devices;
  // Waking the driver can take seconds.
  if (list && (list->empty() || list->starts_with('-'))) {
    return {};
  }
  const std::optional<InstalledGpus> known = machine.ask_for_gpus();
  const InstalledGpus installed = known ? *known : gpus_by_device_nodes(machine.root);
  return list ? listed_devices(*list, installed) : all_devices(installed);
}

}  // namespace rung::detail
