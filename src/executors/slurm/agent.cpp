#include "executors/slurm/agent.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <thread>

#include "executors/attempt/supervision.hpp"
#include "executors/slurm/agent_protocol.hpp"
#include "executors/workers/worker_process.hpp"
#include "os/machine/origin.hpp"
#include "os/process/countdown.hpp"
#include "os/process/quiet_signals.hpp"
#include "rung/detail/environment_variable.hpp"

namespace rung::detail {
namespace {

std::atomic<bool> is_evicted = false;

/// Leaves stdout leading to stderr, so that nothing else can write into the frames.
Descriptor take_stdout() {
  std::cout.flush();
  std::fwrite(agent_mark.data(), 1, agent_mark.size(), stdout);
  std::fflush(stdout);
  Descriptor frames(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  return frames;
}

std::string fault_of_this_node(const Value& welcome) {
  const std::string& working_dir = item_of(welcome, 2).text();
  const std::filesystem::path file = item_of(welcome, 3).text();
  std::string token;
  std::ifstream(file) >> token;
  if (token != item_of(welcome, 4).text()) {
    return "cannot see the experiment's directory, " + file.parent_path().string();
  }
  if (::access(file.parent_path().c_str(), W_OK) != 0) {
    return "cannot write to the experiment's directory, " + file.parent_path().string();
  }
  return ::chdir(working_dir.c_str()) != 0 ? "cannot see the working directory, " + working_dir
                                           : "";
}

class Agent {
 public:
  void serve() {
    const std::optional<Value> welcome = orders_.receive();
    if (!welcome) {
      return;
    }
    lease_seconds_ = item_of(*welcome, 1).as<double>();
    greet(*welcome);
    renew_lease();
    Countdown next_beat(0);
    while (orders_.descriptor() && !is_evicted) {
      if (next_beat.seconds_left() <= 0) {
        news_.send(message_of(Frame::Beat));
        next_beat = Countdown(lease_seconds_ / beats_in_a_lease);
      }
      attend(std::min(next_beat.seconds_left(), 0.25));
    }
    if (worker_ && !is_evicted) {
      worker_->dismiss();
      worker_->see_off(1);
    }
    worker_.reset();
    news_.send(message_of(Frame::Leaving));
  }

 private:
  void greet(const Value& welcome) {
    const Origin origin = this_origin();
    const std::string node = environment_variable("SLURMD_NODENAME");
    news_.send(message_of(
        Frame::Greeting, node.empty() ? origin.hostname : node, origin.node_ip,
        environment_variable("SLURM_JOB_ID") + '.' + environment_variable("SLURM_STEP_ID"),
        fault_of_this_node(welcome), environment_variable("CUDA_VISIBLE_DEVICES")));
  }

  /// SIGALRM ends this process even if it is stuck in a write, or has been frozen.
  void renew_lease() const {
    const double whole = std::floor(lease_seconds_);
    const itimerval lease{.it_interval = {},
                          .it_value = {static_cast<time_t>(whole),
                                       static_cast<suseconds_t>((lease_seconds_ - whole) * 1e6)}};
    ::setitimer(ITIMER_REAL, &lease, nullptr);
  }

  void attend(double seconds) {
    while (const std::optional<Value> order = orders_.take()) {
      obey(*order);
    }
    if (worker_) {
      follow_worker(seconds);
    }
    if (wait_for_input({&orders_.descriptor()}, worker_ ? 0 : seconds) != 0) {
      orders_.read();
      renew_lease();
    }
  }

  void follow_worker(double seconds) {
    try {
      if (std::optional<Value> message =
              worker_->receive_until(output_, seconds, orders_.descriptor())) {
        worker_->drain(output_);
        tell(message_of(Frame::Pass, std::move(*message)));
      } else if (const std::optional<ChildEnding> ending = worker_->ending()) {
        // Slurm may be ending the whole step, which is no fault of the trial's.
        if (ending->signal == SIGKILL || ending->seems_interrupted) {
          std::this_thread::sleep_for(std::chrono::milliseconds(250));
        }
        end_worker();
      }
    } catch (const InputError&) {
      tell(message_of(Frame::Garbled));
      end_worker();
    }
  }

  void end_worker() {
    worker_->kill(output_);
    const ChildEnding ending = worker_->ending().value_or(ChildEnding());
    tell(message_of(Frame::Ended, ending.signal, ending.status));
    worker_.reset();
  }

  void obey(const Value& order) {
    const Frame kind = kind_of_frame(order);
    if (kind == Frame::Spawn) {
      ChildOptions worker =
          confined_to({.cpu = item_of(order, 1).as<double>(),
                       .memory_bytes = item_of(order, 2).as<std::int64_t>()},
                      item_of(order, 3).as<std::vector<int>>(), item_of(order, 4).as<int>());
      worker.arguments = own_arguments();
      std::ranges::replace(worker.arguments, std::string(colon_for_srun), std::string(":"));
      worker_.emplace(std::move(worker));
      tell(message_of(Frame::Spawned, worker_->pid()));
    } else if (worker_ && kind == Frame::Pass) {
      worker_->send(item_of(order, 1));
    } else if (worker_ && kind == Frame::Stop) {
      worker_->request_stop(item_of(order, 1).as<std::int64_t>());
    } else if (worker_ && kind == Frame::Kill) {
      end_worker();
    }
  }

  void tell(const Value& frame) {
    if (!is_evicted) {
      news_.send(frame);
    }
  }

  Channel orders_{Descriptor(STDIN_FILENO)};
  Channel news_{take_stdout()};
  ChildOutput output_{[this](bool is_error, std::string_view bytes) {
    tell(message_of(Frame::Printed, is_error, bytes));
  }};
  std::optional<WorkerProcess> worker_;
  double lease_seconds_ = 0;
};

}  // namespace

int run_agent() {
  ::prctl(PR_SET_NAME, "trial-agent");
  std::signal(SIGALRM, SIG_DFL);
  for (const int signal : {SIGINT, SIGTERM}) {
    std::signal(signal, [](int /*signal*/) { is_evicted = true; });
  }
  // sbatch --signal reaches every step, and is meant for the driver.
  std::signal(SIGUSR1, SIG_IGN);
  // srun passes a hang-up on, and the driver then has the trial save.
  outlast(SIGHUP);
  try {
    Agent().serve();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << "the agent cannot run: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

}  // namespace rung::detail
