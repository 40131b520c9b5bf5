#include "executors/workers/protocol.hpp"

#include "core/base/config_access.hpp"
#include "core/base/not_overridden.hpp"
#include "core/base/refusals.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::detail {

const Value& item_of(const Value& message, std::size_t position) {
  if (position >= message.items().size()) {
    throw InputError("it has too few items");
  }
  return message.items()[position];
}

Message kind_of(const Value& message) {
  return static_cast<Message>(item_of(message, 0).as<std::int64_t>());
}

Value Errand::to_value() const {
  Value::Map custom;
  for (const auto& [key, amount] : resources.custom) {
    custom.emplace_back(key, amount);
  }
  return Value::list({serial, recipe, id, name, ConfigAccess::peek(config), is_watched,
                      objective.metric, objective.mode == Mode::Min, objective.scope == Scope::Best,
                      seed, attempt, iteration, resources.cpu, resources.gpu,
                      resources.memory_bytes, Value::map(std::move(custom)), num_gpus,
                      restore_dir ? Value(restore_dir->string()) : Value()});
}

Errand Errand::from_value(const Value& value) {
  std::size_t position = 0;
  const auto next = [&]() -> const Value& { return item_of(value, position++); };
  Errand errand;
  errand.serial = next().as<std::int64_t>();
  errand.recipe = next();
  errand.id = next().as<TrialId>();
  errand.name = next().text();
  errand.config = ConfigAccess::adopt(next());
  errand.is_watched = next().as<bool>();
  errand.objective.metric = next().text();
  errand.objective.mode = next().as<bool>() ? Mode::Min : Mode::Max;
  errand.objective.scope = next().as<bool>() ? Scope::Best : Scope::Last;
  errand.seed = next().as<std::uint32_t>();
  errand.attempt = next().as<int>();
  errand.iteration = next().as<std::int64_t>();
  errand.resources.cpu = next().as<double>();
  errand.resources.gpu = next().as<double>();
  errand.resources.memory_bytes = next().as<std::int64_t>();
  for (const Field& field : next().fields()) {
    errand.resources.custom[field.key] = field.value.as<double>();
  }
  errand.num_gpus = next().as<int>();
  if (const Value& dir = next(); !dir.is_null()) {
    errand.restore_dir = dir.text();
  }
  return errand;
}

Value Awareness::to_value() const {
  return Value::list({knows_where_it_is, may_heed_stop, paths_read, warnings, claims});
}

Awareness Awareness::from_value(const Value& value) {
  return {.knows_where_it_is = item_of(value, 0).as<bool>(),
          .may_heed_stop = item_of(value, 1).as<bool>(),
          .paths_read = item_of(value, 2).as<std::vector<std::string>>(),
          .warnings = item_of(value, 3).as<std::vector<std::string>>(),
          .claims = item_of(value, 4).as<std::vector<std::vector<std::string>>>()};
}

Value mishap_of(const std::exception_ptr& error) {
  // The engine keeps 64 KiB of an error, and the end of stderr is still to be added.
  const std::string text(cut(describe(error), std::size_t{56} << 10U));
  try {
    std::rethrow_exception(error);
  } catch (const NotOverridden&) {
    return Value::list({text, true});
  } catch (...) {
    return Value::list({text, false, is_bad_input(error)});
  }
}

void throw_mishap(const Value& mishap, std::string_view postscript) {
  const std::string& text = item_of(mishap, 0).text();
  if (item_of(mishap, 1).as<bool>()) {
    throw NotOverridden(text);
  }
  if (item_of(mishap, 2).as<bool>()) {
    throw InputError(text + std::string(postscript));
  }
  throw Error(text + std::string(postscript));
}

}  // namespace rung::detail
