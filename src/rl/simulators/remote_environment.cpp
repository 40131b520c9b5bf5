#include "rl/simulators/remote_environment.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "rl/base/metadata.hpp"

namespace rung::rl::detail {
namespace {

constexpr std::size_t most_processes = 1024;

using rung::detail::Descriptor;

/// Takes a system call's result, and throws if that failed to `action`.
Descriptor checked_descriptor(int number, const std::string& action) {
  if (number < 0) {
    rung::detail::throw_system_error(action);
  }
  return Descriptor(number);
}

Descriptor make_memory_file(const char* name) {
  return checked_descriptor(::memfd_create(name, MFD_CLOEXEC), "share memory with a simulator");
}

Descriptor open_simulator_log(const std::filesystem::path& file) {
  if (file.empty()) {
    return make_memory_file("simulator.log");
  }
  const std::string action = fmt::format("open '{}'", file.string());
  return checked_descriptor(::open(file.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
                            action);
}

class RemoteEnvironment final : public VectorEnvironment {
 public:
  explicit RemoteEnvironment(RemoteOptions options)
      : options_(std::move(options)),
        processes_(std::clamp<std::size_t>(options_.processes, 1, options_.copies)),
        memory_(make_memory_file("simulator")),
        log_(open_simulator_log(options_.log)) {
    const Value description = open_first();
    spec_ = spaces_from(description);
    if (const Value* board = description.find("observations/board")) {
      spec_.observations.image = shape_from(*board);
    }
    spec_.notices = required_field<std::vector<std::string>>(description, "notices");
    processes_ = required_field<bool>(description, "is_alone") ? options_.copies : processes_;
    if (processes_ > most_processes) {
      throw InputError(fmt::format("the environment '{}' would take {} processes; the limit is {}",
                                   options_.env, processes_, most_processes));
    }
    open_others(description);
    rows_.emplace(memory_.number(), spec_, options_.copies,
                  !options_.make && spec_.observations.is_image());
    for (std::size_t i = 0; i < processes_; ++i) {
      simulators_[i]->ask({{"call", "share"},
                           {"first", first_of(i)},
                           {"count", first_of(i + 1) - first_of(i)},
                           {"columns", rows_->describe()}});
    }
    std::ranges::for_each(simulators_, &Simulator::await);
  }

  ~RemoteEnvironment() override { std::ranges::for_each(simulators_, &Simulator::request_exit); }

  EnvironmentSpec spec() const override { return spec_; }

  void reset(std::size_t copy, std::uint64_t seed, std::span<float> observation) override {
    // Some of Python's environments take no more than 31 bits.
    call("reset", copy, {{"seed", serialize(Random(options_.make ? seed : seed % 0x7FFF'FFFF))}});
    rows_->read_observation(copy, observation);
  }

  void step(std::span<const std::size_t> copies, std::span<const float> actions,
            std::span<float> observations, std::span<Outcome> outcomes) override {
    const std::size_t action_size = spec_.actions.size();
    const std::size_t size = spec_.observations.size();
    for (std::size_t row = 0; row < copies.size(); ++row) {
      const bool is_last = row + 1 == copies.size();
      const std::size_t owner = owner_of(copies[row]);
      rows_->is_due(copies[row]) = 1;
      std::copy_n(&actions[row * action_size], action_size, rows_->action(copies[row]).begin());
      if (is_last || owner != owner_of(copies[row + 1])) {
        simulators_[owner]->ask({});
      }
    }
    for (std::size_t row = 0; row < copies.size(); ++row) {
      if (row == 0 || owner_of(copies[row]) != owner_of(copies[row - 1])) {
        simulators_[owner_of(copies[row])]->await();
      }
      rows_->is_due(copies[row]) = 0;
      rows_->read_observation(copies[row], observations.subspan(row * size, size));
      outcomes[row] = rows_->outcome(copies[row]);
    }
  }

  Value save(std::size_t copy) const override { return call("save", copy).content; }

  void restore(std::size_t copy, const Value& state) override {
    call("restore", copy, {{"state", state}});
  }

  Image render(std::size_t copy) override {
    const Packet picture = call("render", copy);
    const ImageShape shape = shape_from(picture.content);
    return {
        shape.height, shape.width, shape.channels, {picture.bytes.begin(), picture.bytes.end()}};
  }

 private:
  std::size_t first_of(std::size_t simulator) const {
    return (simulator * options_.copies + processes_ - 1) / processes_;
  }

  std::size_t owner_of(std::size_t copy) const {
    if (copy >= options_.copies) {
      throw InputError(fmt::format("there is no copy {} of '{}'", copy, options_.env));
    }
    return copy * processes_ / options_.copies;
  }

  Packet call(const char* name, std::size_t copy, Value request = Value::map()) const {
    request.set("call", name);
    request.set("copy", copy);
    Simulator& owner = *simulators_[owner_of(copy)];
    owner.ask(std::move(request));
    return owner.await();
  }

  void start_next() {
    const Simulator::Options common{options_.env, options_.timeout_seconds, memory_.number(),
                                    log_.number()};
    const std::size_t i = simulators_.size();
    if (options_.make) {
      simulators_.emplace_back(start_forked_worker(common, options_.make))
          ->ask({{"call", "open"}, {"count", first_of(i + 1) - first_of(i)}});
      return;
    }
    simulators_.emplace_back(start_python_worker(common, python_))
        ->ask({{"call", "open"},
               {"env", options_.env},
               {"env_config", options_.env_config.to_value()},
               {"renders", options_.renders},
               {"workers", options_.layout.workers},
               {"copies_per_worker", options_.layout.copies_per_worker},
               {"offset", options_.layout.first_copy},
               {"first", first_of(i)}});
  }

  /// Takes the first Python that has what the environment needs.
  Value open_first() {
    std::string complaints;
    // It would hide the true cause, if another Python gets as far as that.
    std::string unfitness;
    for (const std::string& python :
         options_.make ? std::vector{std::string()} : pythons_to_try()) {
      try {
        python_ = python;
        simulators_.clear();
        start_next();
        return simulators_.front()->await().content;
      } catch (const UnfitPython& lack) {
        unfitness = lack.what();
      } catch (const MissingPackage& lack) {
        complaints += (complaints.empty() ? "" : "\n") + std::string(lack.what());
      }
    }
    throw MissingPackage(complaints.empty() ? unfitness : complaints);
  }

  void open_others(const Value& description) {
    while (simulators_.size() < processes_) {
      start_next();
    }
    for (const auto& simulator : std::span(simulators_).subspan(1)) {
      if (simulator->await().content != description) {
        throw InputError(fmt::format("the copies of '{}' must have the same spaces", options_.env));
      }
    }
  }

  RemoteOptions options_;
  std::size_t processes_;
  Descriptor memory_;
  Descriptor log_;
  std::string python_;
  EnvironmentSpec spec_;
  std::optional<SharedRows> rows_;
  std::vector<std::unique_ptr<Simulator>> simulators_;
};

}  // namespace

std::unique_ptr<VectorEnvironment> make_remote_environment(RemoteOptions options) {
  return std::make_unique<RemoteEnvironment>(std::move(options));
}

}  // namespace rung::rl::detail
