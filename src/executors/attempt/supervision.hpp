#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "os/process/child.hpp"
#include "rung/error.hpp"
#include "rung/options.hpp"
#include "rung/trial.hpp"
#include "session/path_claims.hpp"

namespace rung::detail {

/// What the driver's `Trial` also offers to a trainable that does its work in a child process.
/// Get it with `dynamic_cast`; the `Trial` in a worker has none.
class Supervision {
 public:
  virtual const LogOptions& logs() const = 0;
  /// Which emulated node the trial was given, from 0.
  virtual int node() const = 0;
  /// The `pid` of the results that follow.
  virtual void set_pid(std::int64_t pid) = 0;
  /// Likewise their `hostname` and `node_ip`.
  virtual void set_host(std::string name, std::string address) = 0;
  /// The attempt ends as if its driver had been killed, which is no failure.
  virtual void lose() = 0;
  /// As `Trial::stop_token`, but holding it does not cost the trial a result that it has finished.
  /// Call `Trial::stop_requested` before leaving on it.
  virtual std::stop_token quiet_stop_token() const = 0;
  /// Only the first warning on a subject is given.
  virtual void warn_of(std::string subject, std::string text) = 0;
  /// Ends the run with an error that is no fault of the trial's, which goes on after a resume.
  virtual void give_up(std::exception_ptr error) = 0;

 protected:
  Supervision() = default;
  Supervision(const Supervision&) = default;
  Supervision& operator=(const Supervision&) = default;
  ~Supervision() = default;
};

/// What the driver's `Trial` and a worker's both offer to a program. Get it with `dynamic_cast`.
class ProgramHost {
 public:
  /// As `Trial::restore_dir`, but asking does not count as loading the checkpoint.
  virtual const std::optional<std::filesystem::path>& quiet_restore_dir() const = 0;
  /// The trial fails if another that runs beside it claims the place too.
  virtual void claim(const PathClaim& claim) = 0;

 protected:
  ProgramHost() = default;
  ProgramHost(const ProgramHost&) = default;
  ProgramHost& operator=(const ProgramHost&) = default;
  ~ProgramHost() = default;
};

/// Fails an attempt with just this text. Throw it also for a child that was ended on a stop
/// request: it then counts only if the attempt has timed out, and is added to that message.
class ChildFailure : public Error {
 public:
  using Error::Error;
};

/// For a child that `seems_interrupted`: waits a moment for the driver's own signal, and says
/// whether it came. systemd and batch systems signal every process of a job, in no given order.
bool is_driver_interrupted_too(const Trial& trial);

/// The CUDA_VISIBLE_DEVICES that leaves only `gpus`, which count among those now visible.
std::string visible_devices(const std::vector<int>& gpus);

/// The variables and the memory limit that hold a child to what its trial was granted.
ChildOptions confined_to(const Resources& resources, const std::vector<int>& gpus, int node);

/// "; its memory was limited to ...", for the error of a child that had a limit.
std::string memory_limit_note(const Resources& resources);

}  // namespace rung::detail
