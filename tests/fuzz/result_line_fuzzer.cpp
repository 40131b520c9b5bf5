// A libFuzzer harness for a program's output. docs/building.md says how to run it.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "executors/programs/line_reader.hpp"
#include "executors/programs/result_line.hpp"
#include "rung/error.hpp"

namespace {

void require(bool holds) {
  if (!holds) {
    std::abort();
  }
}

/// What is read must read the same once it is written out again.
void read_piece(rung::detail::LineReader::Piece piece, std::string& everything) {
  everything += piece.text;
  if (!piece.is_result_line) {
    return;
  }
  rung::Value value;
  try {
    value = rung::detail::parse_result_line(piece.text).to_value();
  } catch (const rung::InputError&) {
    return;
  }
  require(rung::detail::parse_result_line("RUNG " + to_string(value)).to_value() == value);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string output(data, data + size);
  const std::size_t bytes_per_read = 1 + (size % 23);
  rung::detail::LineReader reader;
  std::string everything;
  for (std::size_t at = 0; at < size; at += bytes_per_read) {
    std::string_view bytes = std::string_view(output).substr(at, bytes_per_read);
    while (const auto piece = reader.next(bytes)) {
      read_piece(*piece, everything);
    }
  }
  read_piece(reader.rest(), everything);
  require(everything == output);
  return 0;
}
