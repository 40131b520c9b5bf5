// Picks the parser for a file or an argument.

#include <optional>

#include "cli/spec/document.hpp"
#include "cli/spec/parsers.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

/// JSON is tried first whatever the name, since yaml-cpp refuses some of it, such as
/// `"\ud83d\ude00"`.
Outline parse_either(const SourceText& source) {
  try {
    return parse_json(source);
  } catch (const InputError&) {
    return parse_yaml(source);
  }
}

Item tree_of(const Outline& outline, const SourceText& source, Notices& notices) {
  if (outline.empty()) {
    refuse(source.place(), source.is_argument() ? "the argument is empty" : "the file is empty");
  }
  return outline.to_tree(notices);
}

}  // namespace

Item read_document(const std::filesystem::path& file, Notices& notices) {
  const SourceText source = SourceText::of_file(file);
  const bool is_json = file.extension() == ".json" || file.extension() == ".JSON";
  return tree_of(is_json ? parse_json(source) : parse_either(source), source, notices);
}

Item read_argument(std::string_view text, const std::string& flag, Notices& notices) {
  const SourceText source = SourceText::of_argument(text, flag);
  return tree_of(parse_either(source), source, notices);
}

}  // namespace rung::spec
