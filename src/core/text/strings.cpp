#include "core/text/strings.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <charconv>
#include <ctime>
#include <numeric>
#include <typeinfo>

#include "core/text/unicode_text.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

/// One or two letters turn up inside any name, so they count only as its last part: `optimizer/lr`.
bool is_part_of(std::string_view part, std::string_view name) {
  return part.size() > 2 ? name.find(part) != std::string_view::npos
                         : name.substr(name.rfind('/') + 1) == part;
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  return replace_stray_bytes(text, [](std::string& out, unsigned char) { out += "\xEF\xBF\xBD"; });
}

std::string_view cut(std::string_view text, std::size_t bytes) {
  while (bytes > 0 && bytes < text.size() &&
         boost::locale::utf::utf_traits<char>::is_trail(text[bytes])) {
    --bytes;
  }
  return text.substr(0, bytes);
}

std::string brief(const Value& value) {
  constexpr std::size_t longest = 120;
  const std::string text = to_string(value);
  return text.size() <= longest ? text : std::string(cut(text, longest)) + "...";
}

std::string in_quotes(std::string_view text) { return '\'' + std::string(text) + '\''; }

std::string zero_padded(std::int64_t number, std::size_t width) {
  return fmt::format("{:0>{}}", number, width);
}

std::string significant(double number, int digits) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), number, std::chars_format::general, digits).ptr};
}

const std::string& local_date(std::int64_t unix_seconds) {
  // Thousands of results share each second.
  static thread_local std::optional<std::int64_t> cached_seconds;
  static thread_local std::string cached;
  if (cached_seconds != unix_seconds) {
    const std::time_t time = unix_seconds;
    std::tm parts{};
    localtime_r(&time, &parts);
    std::array<char, 64> text{};
    cached.assign(text.data(),
                  std::strftime(text.data(), text.size(), "%Y-%m-%d_%H-%M-%S", &parts));
    cached_seconds = unix_seconds;
  }
  return cached;
}

std::size_t edit_distance(std::string_view left, std::string_view right) {
  constexpr std::size_t longest = 200;
  left = left.substr(0, longest);
  right = right.substr(0, longest);
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(left[i - 1])) ==
           std::tolower(static_cast<unsigned char>(right[j - 1]));
  };
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= left.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= right.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::optional<std::string> nearest_name(std::string_view wanted,
                                        const std::vector<std::string>& known) {
  // `loss` is nearer to `eval/loss` than to `done`, though it takes more edits.
  const auto cost = [&](const std::string& name) {
    const bool related = is_part_of(wanted, name) || is_part_of(name, wanted);
    const std::size_t edits = edit_distance(wanted, name);
    return std::pair(related ? std::min<std::size_t>(edits, 2) : edits, edits);
  };
  const auto nearest = std::ranges::min_element(known, {}, cost);
  return nearest == known.end() ? std::nullopt : std::optional(*nearest);
}

std::optional<std::string> intended_name(std::string_view wanted,
                                         const std::vector<std::string>& known) {
  std::optional<std::string> nearest = nearest_name(wanted, known);
  const bool is_near =
      nearest && (is_part_of(wanted, *nearest) || is_part_of(*nearest, wanted) ||
                  edit_distance(wanted, *nearest) <= std::max<std::size_t>(2, wanted.size() / 4));
  return is_near ? nearest : std::nullopt;
}

std::string describe(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& thrown) {
    return thrown.what();
  } catch (const std::exception& thrown) {
    return fmt::format("{}: {}", boost::core::demangle(typeid(thrown).name()), thrown.what());
  } catch (const std::string& text) {
    return text;
  } catch (const char* text) {
    return text != nullptr ? text : "a null pointer was thrown";
  } catch (...) {
    const std::type_info* type = abi::__cxa_current_exception_type();
    return "an exception of type " +
           (type != nullptr ? boost::core::demangle(type->name()) : "unknown");
  }
}

std::string suggest_names(std::string_view wanted, const std::vector<std::string>& known,
                          std::string_view plural) {
  constexpr std::size_t most_listed = 40;
  const std::optional<std::string> nearest = nearest_name(wanted, known);
  if (!nearest) {
    return "there are no " + std::string(plural);
  }
  std::string text = fmt::format("did you mean '{}'? Known {}:", *nearest, plural);
  for (std::size_t i = 0; i < std::min(known.size(), most_listed); ++i) {
    text += (i == 0 ? " " : ", ") + known[i];
  }
  if (known.size() > most_listed) {
    text += fmt::format(" and {} more", known.size() - most_listed);
  }
  return text;
}

}  // namespace rung::detail
