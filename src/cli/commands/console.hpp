#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "output/terminal/screen.hpp"
#include "rung/error.hpp"

namespace rung::cli {

/// Nobody reads the output any more, as after `| head`. The command ends without a word.
class OutputClosed : public Error {
 public:
  OutputClosed() : Error("the output was closed") {}
};

/// Writes to stdout, buffered. It throws `OutputClosed`, or an `Error` that names another cause.
void print(std::string_view text);
/// Throws likewise if anything that was written to stdout, by whatever means, did not arrive.
void finish_printing();

/// Writes `PROGRAM: message` to stderr, with control characters but for line ends spelled out.
void print_error(std::string_view program, std::string_view message);

/// What stdout can show.
struct Terminal {
  /// Nothing for a file or a pipe.
  std::optional<std::size_t> columns = {};
  bool has_colour = false;

  static Terminal of_stdout();
  std::string styled(std::string_view text, detail::Style style) const;
};

}  // namespace rung::cli
