#include "output/terminal/terminal_text.hpp"

#include <boost/locale/utf.hpp>
#include <clocale>
#include <cwchar>

#include "core/text/strings.hpp"

namespace rung::detail {
namespace {

using CodePoint = boost::locale::utf::code_point;

constexpr std::string_view ellipsis = "...";

/// Removes the first character of valid UTF-8.
CodePoint pop_front(std::string_view& text) {
  const auto* next = text.begin();
  const CodePoint point = boost::locale::utf::utf_traits<char>::decode(next, text.end());
  text = {next, text.end()};
  return point;
}

bool is_control(CodePoint point) {
  const auto within = [point](CodePoint low, CodePoint high) {
    return point >= low && point <= high;
  };
  // The last two hold the line separators and the changes of direction.
  return point < 0x20 || within(0x7F, 0x9F) || within(0x2028, 0x202E) || within(0x2066, 0x2069);
}

std::string hex_escape(std::string start, CodePoint point, int digits) {
  for (int shift = 4 * (digits - 1); shift >= 0; shift -= 4) {
    start += std::string_view("0123456789abcdef")[(point >> shift) & 0xFU];
  }
  return start;
}

std::string spelled_out(CodePoint point) {
  if (point == '\n' || point == '\t') {
    return point == '\n' ? "\\n" : "\\t";
  }
  return point <= 0xFF ? hex_escape("\\x", point, 2) : hex_escape("\\u", point, 4);
}

std::string spelled_out_in_json(CodePoint point) {
  return point == '\n' ? "\n" : hex_escape("\\u", point, 4);
}

/// Two for a character that is not known, since guessing too wide does no harm.
std::size_t width_of(CodePoint point) {
  if (point < 0x80) {
    return 1;
  }
  // The host's locale is usually "C", which knows only ASCII, and is not rung's to change.
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const earlier = uselocale(utf8);
  const int width = wcwidth(static_cast<wchar_t>(point));
  uselocale(earlier);
  return width < 0 ? 2 : static_cast<std::size_t>(width);
}

std::string_view head(std::string_view text, std::size_t width) {
  std::size_t bytes = 0;
  std::size_t used = 0;
  for (std::string_view rest = text; !rest.empty(); bytes = text.size() - rest.size()) {
    used += width_of(pop_front(rest));
    if (used > width) {
      break;
    }
  }
  return text.substr(0, bytes);
}

std::string_view tail(std::string_view text, std::size_t width) {
  for (std::size_t used = display_width(text); used > width;) {
    used -= width_of(pop_front(text));
  }
  return text;
}

std::string clip(std::string_view text, std::size_t width, bool keep_end) {
  if (width <= ellipsis.size() || display_width(text) <= width) {
    return std::string(head(text, width));
  }
  const std::size_t room = width - ellipsis.size();
  std::string clipped(head(text, keep_end ? room / 2 : room));
  return clipped.append(ellipsis).append(keep_end ? tail(text, room - (room / 2)) : "");
}

std::string without_controls(std::string_view text, std::string (*spell)(CodePoint)) {
  const std::string valid = valid_utf8(text);
  std::string shown;
  for (std::string_view rest = valid; !rest.empty();) {
    const auto* start = rest.begin();
    if (const CodePoint point = pop_front(rest); is_control(point)) {
      shown += spell(point);
    } else {
      shown.append(start, rest.begin());
    }
  }
  return shown;
}

}  // namespace

std::string printable(std::string_view text) { return without_controls(text, spelled_out); }

std::string printable_json(std::string_view json) {
  return without_controls(json, spelled_out_in_json);
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    width += width_of(pop_front(text));
  }
  return width;
}

std::string clip_end(std::string_view text, std::size_t width) { return clip(text, width, false); }

std::string clip_middle(std::string_view text, std::size_t width) {
  return clip(text, width, true);
}

}  // namespace rung::detail
