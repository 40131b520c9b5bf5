#pragma once

#include <string_view>

#include "cli/spec/parsers.hpp"
#include "cli/spec/space_reader.hpp"
#include "rung/error.hpp"

namespace rung::test {

/// Takes the bytes through every stage of reading, and says whether they make a config. Anything
/// thrown but an `InputError` is a defect.
inline bool makes_a_config(std::string_view bytes) {
  bool made = false;
  for (const auto parse : {spec::parse_yaml, spec::parse_json}) {
    try {
      spec::Notices notices;
      const spec::Outline outline = parse(spec::SourceText::of_bytes(bytes, "input"));
      if (!outline.empty()) {
        spec::Item document = outline.to_tree(notices);
        spec::expand_robonet_scalars(document, notices);
        spec::read_space(document, notices).sample(1);
        made = true;
      }
    } catch (const InputError&) {
      continue;
    }
  }
  return made;
}

}  // namespace rung::test
