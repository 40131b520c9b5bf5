#include "support/stored_walk.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>
#include <stop_token>
#include <utility>

#include "rung/error.hpp"
#include "rung/run.hpp"
#include "support/file_text.hpp"

namespace rung::test {
namespace {

namespace fs = std::filesystem;

void describe_results(std::ostream& out, const std::string& text, Checkpoints checkpoints) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    auto result = nlohmann::json::parse(line);
    for (const char* key :
         {"time_this_iter_s", "time_total_s", "date", "timestamp", "pid", "hostname", "node_ip",
          "time_since_restore", "iterations_since_restore"}) {
      result.erase(key);
    }
    if (checkpoints == Checkpoints::Ignored) {
      result.erase("checkpoint_dir_name");
    }
    out << "    " << result << '\n';
  }
}

/// The columns before the first that holds a time.
void describe_table(std::ostream& out, const std::string& text) {
  const std::string_view start = std::string_view(text).substr(0, text.find("time_this_iter_s"));
  const auto columns = std::ranges::count(start, ',');
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line);
    std::string cell;
    out << "   ";
    for (int column = 0; column < columns && std::getline(cells, cell, ','); ++column) {
      out << ' ' << cell;
    }
    out << '\n';
  }
}

int count_records(const std::string& events) {
  constexpr std::size_t framing = 16;
  int records = 0;
  for (std::size_t at = 0; at < events.size(); ++records) {
    std::uint64_t size = 0;
    std::memcpy(&size, &events[at], std::min(sizeof(size), events.size() - at));
    at += framing + size;
    if (at > events.size()) {
      return -1;
    }
  }
  return records;
}

void describe_files(std::ostream& out, const fs::path& dir, Checkpoints checkpoints) {
  for (const auto& [name, text] : contents_under(dir)) {
    if (checkpoints == Checkpoints::Ignored && name.starts_with("checkpoint_")) {
      continue;
    }
    if (name.starts_with("events.out.tfevents.")) {
      out << "  events: " << count_records(text) << '\n';
      continue;
    }
    out << "  " << name << '\n';
    if (name == "result.json") {
      describe_results(out, text, checkpoints);
    } else if (name == "progress.csv") {
      describe_table(out, text);
    } else if (name == "error.txt") {
      out << "    " << std::ranges::count(text, '#') << " failures\n";
    } else if (!name.ends_with(".rung_checkpoint.json")) {
      out << "    " << text << '\n';
    }
  }
}

}  // namespace

Result Walk::advance(const Trial& trial) {
  Random random(derive_seed(trial.seed(), static_cast<std::uint64_t>(position + ++steps)));
  position += static_cast<std::int64_t>(random.below(100));
  const double drift = static_cast<double>(position) / static_cast<double>(50 * steps);
  return {{"loss", trial.config().get<double>("x") + drift}, {"position", position}};
}

void Walk::save(const fs::path& dir) const {
  std::ofstream(dir / "walk") << steps << ' ' << position;
}

void Walk::restore(const fs::path& dir) {
  if (!(std::ifstream(dir / "walk") >> steps >> position)) {
    throw std::runtime_error("the checkpoint is unreadable");
  }
}

AnyTrainable walker(std::function<void(Trial&, std::int64_t)> before_step) {
  return [before_step = std::move(before_step)](Trial& trial) {
    Walk walk;
    if (trial.restore_dir()) {
      walk.restore(*trial.restore_dir());
    }
    do {
      if (before_step) {
        before_step(trial, walk.steps + 1);
      }
    } while (trial.report(walk.advance(trial), [&](const fs::path& dir) { walk.save(dir); }));
  };
}

Experiment stored_walk(const fs::path& local_dir) {
  return {.name = "walk",
          .trainable = walker(),
          .space = {{"x", uniform(0, 1)}},
          .objective = minimize("loss"),
          .num_samples = 3,
          .seed = 7,
          .stop = {.at_least = {{"training_iteration", 6}}},
          .checkpoints = {.every_iterations = 2},
          .storage = {.local_dir = local_dir, .resume = true},
          .execution = {.max_concurrent = 1}};
}

Analysis cancel_walk_at(Experiment experiment, TrialId id, std::int64_t step) {
  const std::stop_source stop;
  experiment.execution.stop_token = stop.get_token();
  experiment.trainable = walker([&](const Trial& trial, std::int64_t next) {
    if (trial.id() == id && next == step) {
      stop.request_stop();
    }
  });
  return run(std::move(experiment));
}

std::string outcome_of(const fs::path& dir, Checkpoints checkpoints) {
  const Analysis analysis = Analysis::open(dir);
  std::ostringstream out;
  out << (analysis.end_reason() ? to_string(*analysis.end_reason()) : "unended") << " with "
      << std::distance(fs::directory_iterator(dir), {}) << " entries\n";
  for (const std::string& warning : analysis.warnings()) {
    out << "warning: " << warning << '\n';
  }
  for (const TrialInfo& trial : analysis.trials()) {
    out << trial.name << ' ' << trial.config << ' ' << trial.seed << ' ' << to_string(trial.status)
        << ' ' << (trial.stop_reason ? to_string(*trial.stop_reason) : "") << ' '
        << trial.num_failures << ' ' << trial.error << '\n';
    for (const Result& result : analysis.history(trial.id)) {
      out << "  step " << result.step() << ' ' << Value::map(result.reported()) << ' '
          << result.at("training_iteration") << ' ' << result.at("done") << '\n';
    }
    for (const CheckpointInfo& kept : trial.checkpoints) {
      if (checkpoints == Checkpoints::Compared) {
        out << "  kept " << kept.path.filename() << " of step " << kept.result.step() << '\n';
      }
    }
    describe_files(out, analysis.dir(trial.id), checkpoints);
  }
  return out.str();
}

std::map<std::string, std::string> contents_under(const fs::path& dir) {
  std::map<std::string, std::string> contents;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(dir, absent)) {
    if (entry.path().filename() != "rung.db-shm") {
      contents[entry.path().lexically_relative(dir)] =
          entry.is_directory() ? "a directory" : text_of(entry);
    }
  }
  return contents;
}

testing::AssertionResult fails_to_store(std::string_view words, const std::function<void()>& act) {
  try {
    act();
  } catch (const StorageError& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace rung::test
