#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "executors/programs/authorship.hpp"
#include "rung/error.hpp"
#include "session/path_claims.hpp"

namespace rung::detail {

/// The directories of one attempt, absolute and without symbolic links.
struct ProgramPlaces {
  std::filesystem::path working_dir;
  std::filesystem::path trial_dir;
  std::optional<std::filesystem::path> restore_dir;
  Authorship authorship = Authorship(trial_dir);
};

/// Whether two listings agree in their files' names, sizes and times.
bool is_unchanged(std::span<const TreeEntry> before, std::span<const TreeEntry> after);

/// A directory that a program has handed over as a checkpoint. It is taken at once, since the
/// program runs on while its result waits. One that the attempt made is moved aside, and put back
/// if it is never stored. Any other is copied, and stays as it is.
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

  /// What the directory held, if it was copied for not being the attempt's own.
  const std::vector<TreeEntry>& left_in_place() const { return left_in_place_; }
  /// A file that an earlier attempt left there, and that was not taken. Empty if there is none.
  const std::filesystem::path& left_out() const { return left_out_; }
  /// On the files that the attempt wrote, and that links led to.
  const std::vector<PathClaim>& link_claims() const { return link_claims_; }

 private:
  [[noreturn]] void refuse(const std::string& why) const;
  std::vector<TreeEntry> list(const std::filesystem::path& dir) const;
  void take(const ProgramPlaces& places);
  void claim_linked_files(const ProgramPlaces& places);
  void check_place(const ProgramPlaces& places) const;
  void check_unchanged(const std::filesystem::path& dir) const;
  bool move_aside(const std::filesystem::path& parent);
  void copy_aside(const ProgramPlaces& places);
  void discard();

  std::filesystem::path named_;
  std::filesystem::path origin_;
  std::filesystem::path aside_;
  std::filesystem::path stored_as_;
  std::vector<TreeEntry> entries_;
  std::vector<TreeEntry> open_files_;
  bool has_left_origin_ = false;

  std::vector<TreeEntry> left_in_place_;
  std::filesystem::path left_out_;
  std::vector<PathClaim> link_claims_;
};

/// Marks a stored checkpoint as damaged, so that no trial goes on from it. Its files stay.
void withdraw_checkpoint(const std::filesystem::path& dir);

}  // namespace rung::detail
