#pragma once

#include <filesystem>

#include "rung/trial.hpp"
#include "session/session.hpp"

namespace rung::detail {

/// What an attempt writes into its trial's directory: checkpoints, exports and images. Each is
/// written before the event that names it, so that a kill leaves no event without its file.
/// A `StorageError` from any member means that the experiment's disk has failed.
class AttemptFiles {
 public:
  AttemptFiles(Session& session, StartedAttempt& started) : session_(session), started_(started) {}

  /// The trial's directory, made on first use.
  const std::filesystem::path& dir();
  /// Replaces each image in a stamped result with the name of a file that holds it.
  void move_images(Result& result);

  /// To be called at each report. Returns whether the trainable could write a checkpoint now.
  bool note_saver(bool has_saver);
  /// Writes the exports and the checkpoint that are ordered, and returns whether there is a new
  /// checkpoint. It passes on what a saver throws, unless the trial can do without that checkpoint.
  bool write(const Orders& orders, const Saver& save, const Saver& export_model);

  /// Whether the trial is complete, and only a last checkpoint that nobody asked for has failed.
  bool has_failed_last_automatic_save() const { return has_failed_last_automatic_save_; }
  /// For a trial that has terminated without the files that the options ask for.
  void warn_of_unwritten(Controller& controller) const;

 private:
  void write_exports(const Saver& save, const Saver& export_model);
  bool write_ordered_checkpoint(const Orders& orders, const Saver& save);
  void write_with(const Saver& saver, const std::filesystem::path& name);

  Session& session_;
  StartedAttempt& started_;
  const CheckpointOptions& options_ = session_.plan().experiment.checkpoints;
  std::filesystem::path dir_;
  /// False once a class has turned out not to override `save`.
  bool can_save_ = true;
  bool has_offered_saver_ = false;
  /// Whether the checkpoint or an export that is due at the trial's end is still unwritten.
  bool owes_last_files_ = options_.at_end || !options_.exports.empty();
  bool has_failed_last_automatic_save_ = false;
};

}  // namespace rung::detail
