#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/spec/setting.hpp"

namespace rung::spec {

struct Specification;

/// How a key is given on the command line.
enum class FlagForm {
  /// `--name` is true, and `--no-name` false.
  Switch,
  Text,
  /// Text that may be given several times, which makes a list.
  Texts,
  /// Text, unless it is a JSON map such as a grid.
  TextOrMap,
  /// A number or JSON.
  Data,
  /// It has no flag.
  None,
};

/// One experiment-level key, which is also a flag with `-` for `_`.
struct Key {
  std::string_view name = {};
  /// The path of the field of `Experiment` that it sets, for wording the library's errors.
  std::string_view field = {};
  FlagForm form = FlagForm::Data;
  std::string_view value_name = {};
  /// Its heading in the help.
  std::string_view group = {};
  std::string_view help = {};
  /// Null for a key that is read together with others.
  void (*read)(const Setting& setting, Specification& spec) = nullptr;
  /// A second name of equal standing.
  std::string_view synonym = {};
  /// Names from other versions of Ray, separated by spaces. They work, with a notice.
  std::string_view old_names = {};
  /// Values for completion, separated by spaces.
  std::string_view choices = {};
  /// In place of `choices`, with the default first. The help then lists them before its own text.
  std::vector<std::string> (*list_choices)() = nullptr;
  /// Keys with the same role exclude each other, and a flag for one overrides the others.
  std::string_view role = {};
  /// It holds for all the experiments that run together.
  bool is_shared = false;
  /// Its flag is spelt with `_`, as RoboNet does.
  bool keeps_underscores = false;
};

std::span<const Key> experiment_keys();

/// By its name, its synonym or an old name; null if there is none.
const Key* find_key(std::string_view name);

/// The key that sets a field of `Experiment`.
struct KeyForField {
  /// Null if there is none.
  const Key* key = nullptr;
  /// What is left of the path, without the separator: `window` of `stop.plateau.window`.
  std::string_view rest = {};
};

/// `path` is as the library's errors give it, and must outlive the answer.
KeyForField find_key_for(std::string_view path);

/// With its dashes.
std::string flag_of(const Key& key);

/// The words of one of a key's lists.
std::vector<std::string> words_in(std::string_view list);

/// The name with `-` for each `_`, and the reverse.
std::string with_dashes(std::string_view name);
std::string with_underscores(std::string_view name);

}  // namespace rung::spec
