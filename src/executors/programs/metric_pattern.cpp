#include "executors/programs/metric_pattern.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/text/strings.hpp"
#include "rung/error.hpp"

#if RUNG_HAS_PCRE2

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <cstdint>
#include <map>
#include <new>

namespace rung::detail {
namespace {

constexpr std::uint32_t max_backtracking_steps = 1'000'000;
constexpr std::uint32_t max_backtracking_kib = 32 << 10U;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <class T>
Owned<T> owned(T* made, void (*release)(T*)) {
  if (made == nullptr) {
    throw std::bad_alloc();
  }
  return {made, release};
}

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string pcre2_message(int error) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(error, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

[[noreturn]] void refuse_pattern(std::string_view pattern, const std::string& why) {
  throw InputError(fmt::format("the metric pattern '{}' {}", valid_utf8(pattern), why));
}

Owned<pcre2_code> compile(const std::string& pattern) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code =
      pcre2_compile(code_units(pattern), pattern.size(),
                    PCRE2_UTF | PCRE2_DUPNAMES | PCRE2_NEVER_BACKSLASH_C, &error, &offset, nullptr);
  if (code == nullptr) {
    refuse_pattern(pattern,
                   fmt::format("is not valid at offset {}: {}", offset, pcre2_message(error)));
  }
  // Where this fails, matching is only slower.
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
  return {code, pcre2_code_free};
}

template <class T>
T pattern_info(const pcre2_code& code, std::uint32_t what) {
  T answer{};
  pcre2_pattern_info(&code, what, static_cast<void*>(&answer));
  return answer;
}

std::map<std::size_t, std::string> names_by_group(const pcre2_code& code) {
  const auto count = pattern_info<std::uint32_t>(code, PCRE2_INFO_NAMECOUNT);
  const auto entry_size = pattern_info<std::uint32_t>(code, PCRE2_INFO_NAMEENTRYSIZE);
  const auto* entry = pattern_info<PCRE2_SPTR>(code, PCRE2_INFO_NAMETABLE);
  std::map<std::size_t, std::string> names;
  for (std::uint32_t i = 0; i < count; ++i, entry += entry_size) {
    // Two bytes of the group's number, high first, and then its name.
    names[std::size_t{entry[0]} * 256 + entry[1]] = reinterpret_cast<const char*>(entry + 2);
  }
  return names;
}

}  // namespace

struct MetricPattern::Compiled {
  Owned<pcre2_code> code;
  Owned<pcre2_match_context> limits;
  std::map<std::size_t, std::string> names = {};
};

MetricPattern::MetricPattern(std::string pattern) : pattern_(std::move(pattern)) {
  Compiled compiled{.code = compile(pattern_),
                    .limits = owned(pcre2_match_context_create(nullptr), pcre2_match_context_free)};
  pcre2_set_match_limit(compiled.limits.get(), max_backtracking_steps);
  pcre2_set_heap_limit(compiled.limits.get(), max_backtracking_kib);
  compiled.names = names_by_group(*compiled.code);
  if (compiled.names.empty()) {
    const auto groups = pattern_info<std::uint32_t>(*compiled.code, PCRE2_INFO_CAPTURECOUNT);
    if (groups != 1) {
      refuse_pattern(
          pattern_,
          fmt::format("has {} groups and names none; name each one that is a metric, as in "
                      "'loss=(?<loss>\\S+)'",
                      groups));
    }
    compiled.names[1] = "";
  }
  compiled_ = std::make_shared<const Compiled>(std::move(compiled));
}

std::optional<std::vector<Field>> MetricPattern::match(std::string_view line) const {
  const pcre2_code* code = compiled_->code.get();
  const auto data =
      owned(pcre2_match_data_create_from_pattern(code, nullptr), pcre2_match_data_free);
  const auto search = [&](std::uint32_t options) {
    return pcre2_match(code, code_units(line), line.size(), 0, options, data.get(),
                       compiled_->limits.get());
  };
  int outcome = search(0);
  if (outcome == PCRE2_ERROR_JIT_STACKLIMIT) {
    outcome = search(PCRE2_NO_JIT);
  }
  if (outcome == PCRE2_ERROR_NOMATCH) {
    return std::nullopt;
  }
  if (outcome < 0) {
    refuse_pattern(pattern_,
                   fmt::format("gave up on the line {} ({}); avoid a repeat inside a repeat",
                               brief(line), pcre2_message(outcome)));
  }
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
  std::vector<Field> groups;
  for (const auto& [group, name] : compiled_->names) {
    const PCRE2_SIZE start = bounds[2 * group];
    if (start != PCRE2_UNSET) {
      groups.emplace_back(name, line.substr(start, bounds[2 * group + 1] - start));
    }
  }
  return groups;
}

}  // namespace rung::detail

#else

namespace rung::detail {
namespace {

[[noreturn]] void refuse_without_pcre2(std::string_view pattern) {
  throw InputError(fmt::format(
      "the metric pattern '{}' needs PCRE2, which this rung was built without; install it "
      "(libpcre2-dev) and build rung again, or have the program print RUNG lines",
      valid_utf8(pattern)));
}

}  // namespace

MetricPattern::MetricPattern(std::string pattern) : pattern_(std::move(pattern)) {
  refuse_without_pcre2(pattern_);
}

std::optional<std::vector<Field>> MetricPattern::match(std::string_view /*line*/) const {
  refuse_without_pcre2(pattern_);
}

}  // namespace rung::detail

#endif
