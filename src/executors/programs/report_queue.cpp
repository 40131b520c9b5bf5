#include "executors/programs/report_queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/base/result_access.hpp"
#include "core/text/strings.hpp"
#include "executors/programs/result_line.hpp"
#include "rung/error.hpp"
#include "storage/checkpoints/manifest.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

/// A program may have changed into its trial's directory, and a namesake may lie where it began.
const fs::path& base_of(const fs::path& named, const ProgramPlaces& places) {
  const fs::path own = (places.trial_dir / named / "").lexically_normal().parent_path();
  std::error_code absent;
  const bool is_own =
      own != places.trial_dir && is_within(own, places.trial_dir) &&
      fs::is_directory(own, absent) && !fs::exists(own / manifest_name, absent) &&
      fs::last_write_time(own, absent) > fs::last_write_time(places.working_dir / named, absent);
  return is_own ? places.trial_dir : places.working_dir;
}

/// Takes the `checkpoint` field out of the result. The path is empty if it names no directory.
fs::path extract_named_dir(Result& result, const ProgramPlaces& places) {
  std::vector<Field>& fields = ResultAccess::reported(result);
  const auto field = std::ranges::find(fields, checkpoint_key, &Field::key);
  if (field == fields.end()) {
    return {};
  }
  const Value named = std::move(field->value);
  fields.erase(field);
  if (named.is_null()) {
    return {};
  }
  if (named.kind() != Value::Kind::Text || named.text().empty() ||
      named.text().find('\0') != std::string::npos) {
    throw InputError(fmt::format(
        "the result field \"checkpoint\" is {}, not the path of a directory", brief(named)));
  }
  // A link is no longer seen as one with "/" or "/." after it.
  fs::path dir = base_of(named.text(), places) / named.text();
  while (dir.has_relative_path() && (!dir.has_filename() || dir.filename() == ".")) {
    dir = dir.parent_path();
  }
  return dir;
}

bool is_well_formed(std::string_view line) {
  try {
    parse_result_line(line);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

ReportQueue::ReportQueue(Trial& trial, ChildOutput& log, ProgramPlaces places,
                         std::span<const MetricPattern> patterns,
                         std::function<void(const PathClaim&)> claim)
    : trial_(trial),
      log_(log),
      places_(std::move(places)),
      claim_(std::move(claim)),
      gatherer_(patterns, trial.objective().empty() ? "value" : trial.objective().metric,
                [this](Result result) { add_result(std::move(result), {}); }) {}

bool ReportQueue::has_room() const {
  constexpr std::size_t most_bytes = std::size_t{1} << 20U;
  return weight_ + output_after_.size() < most_bytes;
}

/// A failure waits in line, since an earlier result may stop the trial first.
template <class Read>
void ReportQueue::read_with(Read read) {
  const std::size_t first = entries_.size();
  try {
    if (!has_failure_) {
      read();
    }
  } catch (const InputError& failure) {
    add_entry({}).failure = failure.what();
    has_failure_ = true;
  }
  take_checkpoints(first);
}

void ReportQueue::read_out(std::string_view bytes) {
  read_with([&] {
    while (const std::optional<LineReader::Piece> piece = lines_.next(bytes)) {
      add_piece(*piece);
    }
  });
  output_after_ += bytes;
  if (empty()) {
    log_.write_out(output_after_);
    output_after_.clear();
  }
}

void ReportQueue::read_err(std::string_view bytes) {
  log_.write_err(bytes);
  read_with([&] { gatherer_.read(MetricGatherer::Stream::Err, bytes); });
}

void ReportQueue::finish(bool has_ended_well) {
  read_with([&] {
    const LineReader::Piece rest = lines_.rest();
    if (has_ended_well || (rest.is_result_line && is_well_formed(rest.text))) {
      add_piece(rest);
    } else {
      output_after_ += rest.text;
    }
    if (has_ended_well) {
      gatherer_.finish();
    }
  });
}

void ReportQueue::add_piece(LineReader::Piece piece) {
  if (!piece.is_result_line) {
    output_after_ += piece.text;
    gatherer_.read(MetricGatherer::Stream::Out, piece.text);
    return;
  }
  try {
    add_result(parse_result_line(piece.text), piece.text);
  } catch (const InputError&) {
    output_after_ += piece.text;
    throw;
  }
}

void ReportQueue::add_result(Result result, std::string_view line) {
  fs::path named_dir = extract_named_dir(result, places_);
  time_step(result);
  Entry& entry = add_entry(line);
  entry.result = std::move(result);
  entry.named_dir = std::move(named_dir);
}

/// The trial's own clock stands still during a report and a save, but a program does not.
void ReportQueue::time_step(Result& result) {
  const Clock::time_point began = std::exchange(step_began_, Clock::now());
  if (result.find("time_this_iter_s").value_or(Value()).is_null()) {
    result.set("time_this_iter_s", std::chrono::duration<double>(step_began_ - began).count());
  }
}

ReportQueue::Entry& ReportQueue::add_entry(std::string_view line) {
  const std::size_t weight = sizeof(Entry) + output_after_.size() + line.size();
  weight_ += weight;
  return entries_.emplace_back(Entry{.output_before = std::exchange(output_after_, {}),
                                     .line = std::string(line),
                                     .weight = weight});
}

/// Where results that were read together name one directory, it holds only the last one's state.
void ReportQueue::take_checkpoints(std::size_t first) {
  std::map<fs::path, std::vector<std::size_t>> namers;
  for (std::size_t i = first; i < entries_.size(); ++i) {
    if (!entries_[i].named_dir.empty()) {
      namers[entries_[i].named_dir].push_back(i);
    }
  }
  for (std::size_t i = first; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    const auto same_dir = namers.find(entry.named_dir);
    if (same_dir == namers.end() || same_dir->second.back() != i) {
      continue;
    }
    try {
      take_checkpoint(entry, same_dir->second.size() > 1);
    } catch (const InputError& failure) {
      entries_[same_dir->second.front()].failure = failure.what();
      has_failure_ = true;
      return;
    }
  }
}

void ReportQueue::take_checkpoint(Entry& entry, bool has_run_ahead) {
  const fs::path& named = entry.named_dir;
  // First, since another trial may be why it cannot be taken.
  std::error_code absent;
  if (const fs::path settled = fs::weakly_canonical(named, absent);
      !absent && !is_within(settled, places_.trial_dir)) {
    claim_({.place = settled});
  }
  const auto earlier = taken_.find(named);
  const bool is_gone = !fs::exists(named, absent);
  std::unique_ptr<HandedDirectory> handed;
  if (!is_gone || earlier == taken_.end()) {
    handed = std::make_unique<HandedDirectory>(named, places_);
  }
  const bool has_nothing_new =
      !handed || (earlier != taken_.end() && !handed->left_in_place().empty() &&
                  is_unchanged(earlier->second.left_in_place, handed->left_in_place()));
  // What was last taken from there may then hold a later step than its result's.
  const bool was_waiting = (has_nothing_new || has_run_ahead) && drop_waiting_checkpoints(named);
  if ((has_nothing_new || has_run_ahead) && !was_waiting && earlier != taken_.end() &&
      !earlier->second.stored_as.empty()) {
    withdraw_checkpoint(earlier->second.stored_as);
  }
  if (has_run_ahead) {
    trial_.warn(
        "checkpoints are lost, since a program writes one directory again before rung has "
        "taken it; save each in a new directory under RUNG_TRIAL_DIR");
  }
  if (has_nothing_new) {
    throw InputError(fmt::format(
        "the checkpoint {}{}: rung took it with an earlier result, maybe while it was written "
        "again; save each checkpoint in a new directory under RUNG_TRIAL_DIR",
        in_quotes(valid_utf8(named.native())), is_gone ? " is gone" : " has not changed"));
  }
  for (const PathClaim& linked : handed->link_claims()) {
    claim_(linked);
  }
  if (!handed->left_out().empty() && !std::exchange(has_warned_of_leftovers_, true)) {
    trial_.warn(
        fmt::format("a checkpoint was taken without files that earlier attempts left, such as {}; "
                    "save checkpoints under RUNG_TRIAL_DIR",
                    in_quotes(valid_utf8(handed->left_out().native()))));
  }
  taken_[named].left_in_place = handed->left_in_place();
  entry.checkpoint = std::move(handed);
}

bool ReportQueue::drop_waiting_checkpoints(const fs::path& named_dir) {
  bool has_dropped = false;
  for (Entry& entry : entries_) {
    if (entry.checkpoint && entry.named_dir == named_dir) {
      entry.checkpoint.reset();
      has_dropped = true;
    }
  }
  return has_dropped;
}

ReportQueue::Answer ReportQueue::report_next() {
  if (const std::optional<std::string>& failure = entries_.front().failure) {
    throw InputError(*failure);
  }
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  weight_ -= entry.weight;
  log_.write_out(entry.output_before);

  const bool is_done = entry.result.number("done").value_or(0) > 0;
  Saver save;
  if (entry.checkpoint) {
    entry.result.set("should_checkpoint", true);
    save = [&](const fs::path& dir) { entry.checkpoint->save_into(dir); };
  }
  const bool goes_on = trial_.report(std::move(entry.result), save);
  if (entry.checkpoint && !entry.checkpoint->stored_as().empty()) {
    taken_[entry.named_dir].stored_as = entry.checkpoint->stored_as();
  }
  if (!goes_on) {
    return is_done ? Answer::Done : Answer::Stop;
  }
  if (empty()) {
    log_.write_out(std::exchange(output_after_, {}));
  }
  return Answer::GoOn;
}

std::string ReportQueue::note_on_moves(std::string_view last_words) const {
  for (const auto& [named, taken] : taken_ | std::views::reverse) {
    if (taken.left_in_place.empty() &&
        last_words.find(named.filename().native()) != std::string_view::npos &&
        last_words.find("No such file") != std::string_view::npos) {
      return fmt::format(
          "; rung has moved {}, as it does with a directory that is handed over, so hand over a "
          "copy of what the program still needs",
          in_quotes(valid_utf8(named.native())));
    }
  }
  return {};
}

void ReportQueue::close() {
  std::string unreported;
  for (const Entry& entry : entries_) {
    unreported.append(entry.output_before).append(entry.line);
  }
  unreported.append(output_after_).append(lines_.rest().text);
  log_.write_out(unreported);
}

}  // namespace rung::detail
