#pragma once

// A driver that runs as a Slurm job saves and requeues itself before the job's time limit.

namespace rung::cli {

/// Whether this process's job has run before.
bool is_requeued_job();

/// Inside a job, lets SIGUSR1 stop the run as Ctrl-C does. Call it once an `InterruptGuard` exists.
void heed_time_limit_warning();

/// If that signal has come, puts the job back into the queue, and Slurm soon ends this process.
/// Returns whether it has.
bool requeue_if_warned();

}  // namespace rung::cli
