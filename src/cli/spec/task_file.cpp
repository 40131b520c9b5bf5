#include "cli/spec/task_file.hpp"

#include <fmt/core.h>

#include <utility>

#include "cli/spec/objective_reader.hpp"
#include "cli/spec/rule_reader.hpp"
#include "cli/spec/space_reader.hpp"

namespace rung::spec {

bool is_task_file(const std::filesystem::path& file) {
  const std::filesystem::path extension = file.extension();
  return extension == ".yaml" || extension == ".yml" || extension == ".json";
}

Task read_task(const std::filesystem::path& file, Notices& notices) {
  const Item document = read_document(file, notices);
  const Setting whole{.name = "task", .place = document.place, .value = document};
  Settings settings{.place = whole.place};
  for (auto& [key, setting] :
       whole.members({"table", "metric", "mode", "scope", "config", "forbid"})) {
    setting.name = key;
    settings.by_key.emplace(key, std::move(setting));
  }
  for (const char* key : {"table", "metric", "config"}) {
    if (settings.find(key) == nullptr) {
      refuse(whole.place,
             fmt::format("the task has no '{}'; it needs table, metric, mode and config", key));
    }
  }
  Space space = read_space(settings.find("config")->value, notices);
  if (const Setting* forbid = settings.find("forbid")) {
    space = with_forbidden(space, *forbid, notices);
  }
  const Setting& table = *settings.find("table");
  Task task(file.parent_path() / table.path(), space, read_objective(settings),
            file.stem().string());
  if (task.num_left_out() > 0) {
    notices.push_back(table.says(fmt::format(
        "has {} configs that lie outside the space, and are left out", task.num_left_out())));
  }
  return task;
}

}  // namespace rung::spec
