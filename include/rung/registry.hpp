#pragma once

#include <any>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "rung/scheduler.hpp"
#include "rung/searcher.hpp"
#include "rung/trainable.hpp"

namespace rung {

/// Trainables, schedulers and searchers by name, for experiment files, the command line and worker
/// processes. Adding a name twice, or asking for an unknown one, throws `InputError`.
class Registry {
 public:
  /// These get the map of `scheduler_config` or `searcher_config`, and throw `InputError` for an
  /// option that they do not know.
  using SchedulerMaker = std::function<AnyScheduler(const Value& options)>;
  using SearcherMaker = std::function<AnySearcher(const Value& options)>;

  void add_trainable(std::string name, AnyTrainable trainable);
  void add_scheduler(std::string name, SchedulerMaker make);
  void add_searcher(std::string name, SearcherMaker make);

  /// Adds what a library made with `RUNG_PLUGIN` registers, unless it was loaded before. The
  /// library stays loaded, and workers load it too.
  void load_plugin(const std::filesystem::path& library);

  /// A place, empty at first, where a library that builds on rung keeps names of its own, so that
  /// the host and every plug-in find the same ones. Start `key` with that library's name.
  std::any& extension(const std::string& key);

  /// Only a trainable that comes from here can run on `Executor::Processes`.
  AnyTrainable trainable(std::string_view name) const;
  /// Runs, for each trial, the trainable that its config names at `path`.
  AnyTrainable trainable_named_by(std::string path) const;
  AnyScheduler scheduler(std::string_view name, const Value& options = Value::map()) const;
  AnySearcher searcher(std::string_view name, const Value& options = Value::map()) const;

  // These three are sorted.
  std::vector<std::string> trainable_names() const;
  std::vector<std::string> scheduler_names() const;
  std::vector<std::string> searcher_names() const;

 private:
  std::map<std::string, AnyTrainable, std::less<>> trainables_;
  std::map<std::string, SchedulerMaker, std::less<>> schedulers_;
  std::map<std::string, SearcherMaker, std::less<>> searchers_;
  std::map<std::string, std::any> extensions_;
  std::vector<std::string> plugins_;
};

}  // namespace rung
