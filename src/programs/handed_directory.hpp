#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace rung::detail {

/// The directories of one attempt, absolute and without symbolic links.
struct ProgramPlaces {
  std::filesystem::path working_dir;
  std::filesystem::path trial_dir;
  std::optional<std::filesystem::path> restore_dir;
};

/// Enough about a directory's content to notice a change.
struct DirectorySurvey {
  std::uintmax_t entries = 0;
  std::uintmax_t bytes = 0;
  std::filesystem::file_time_type last_written = std::filesystem::file_time_type::min();
  bool holds_checkpoint_of_rung = false;

  friend bool operator==(const DirectorySurvey&, const DirectorySurvey&) = default;
};

/// A directory that a program has handed over as a checkpoint. It is moved aside at once, since the
/// program runs on while its result waits, and put back if it is never stored.
class HandedDirectory {
 public:
  /// `named` is absolute. Throws `InputError` if it is no directory that rung may take.
  HandedDirectory(std::filesystem::path named, const ProgramPlaces& places);
  HandedDirectory(const HandedDirectory&) = delete;
  HandedDirectory& operator=(const HandedDirectory&) = delete;
  ~HandedDirectory();

  /// The `Saver`. It copies for an export, and moves for the checkpoint, which comes last.
  void save_into(const std::filesystem::path& dir);
  /// Empty until it is saved as a checkpoint.
  const std::filesystem::path& stored_as() const { return stored_as_; }

 private:
  [[noreturn]] void refuse(const std::string& why) const;
  void check_place(const ProgramPlaces& places) const;
  void check_unchanged(const std::filesystem::path& dir) const;
  bool move_aside(const std::filesystem::path& parent);
  void copy_aside(const std::filesystem::path& parent);
  void discard();
  void mend_links(const std::filesystem::path& dir) const;

  std::filesystem::path named_;
  std::filesystem::path origin_;
  std::filesystem::path aside_;
  std::filesystem::path stored_as_;
  DirectorySurvey survey_;
  bool is_copy_ = false;
};

/// Marks a stored checkpoint as damaged, so that no trial goes on from it. Its files stay.
void withdraw_checkpoint(const std::filesystem::path& dir);

}  // namespace rung::detail
