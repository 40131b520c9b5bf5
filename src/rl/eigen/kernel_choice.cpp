#include <fmt/core.h>

#include <string>

#include "rl/eigen/kernels.hpp"
#include "rung/detail/environment_variable.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {

std::vector<const Kernels*> usable_kernels() {
  std::vector<const Kernels*> usable{&baseline_kernels};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    usable.push_back(&avx2_kernels);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
      usable.push_back(&avx512_kernels);
    }
  }
#endif
  return usable;
}

const Kernels& best_kernels() {
  const std::vector<const Kernels*> usable = usable_kernels();
  const std::string wanted = rung::detail::environment_variable("RUNG_RL_KERNELS");
  if (wanted.empty()) {
    return *usable.back();
  }
  std::vector<std::string> names;
  for (const Kernels* kernels : usable) {
    if (names.emplace_back(kernels->name) == wanted) {
      return *kernels;
    }
  }
  throw InputError(
      fmt::format("RUNG_RL_KERNELS is '{}'; {}", wanted,
                  rung::detail::suggest_names(wanted, names, "kernels for this processor")));
}

}  // namespace rung::rl::detail
