// Tunes a neural network on Fashion-MNIST, then scores the winner on images that tuning never saw.

#include <algorithm>
#include <exception>
#include <iomanip>
#include <iostream>
#include <memory>
#include <stop_token>
#include <string_view>
#include <utility>
#include <vector>

#include "dataset.hpp"
#include "flags.hpp"
#include "mlp.hpp"
#include "rung/rung.hpp"

namespace fashion {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_bad_input = 2;
constexpr int exit_interrupted = 130;

rung::Analysis tune(const Flags& flags, const std::shared_ptr<const TuningData>& data,
                    std::stop_token interrupted) {
  const rung::Objective objective = rung::maximize("val_accuracy");
  return rung::run({
      .name = "fashion_mnist",
      .trainable = rung::trainable<Mlp>(data),
      .space = {{"lr", rung::loguniform(1e-4, 1e-2)},
                {"weight_decay", rung::loguniform(1e-3, 1)},
                {"batch_size", rung::choice({64, 128, 256})},
                {"width", rung::choice({64, 128, 256})},
                {"depth", rung::randint(1, 4)},
                {"epochs", flags.epochs},
                // Here so that rung refuses to carry on with another slice of the data.
                {"train_images", data->train.size()}},
      .objective = objective,
      .num_samples = flags.trials,
      .scheduler = rung::AutoScheduler({.max_t = flags.epochs}),
      .seed = flags.seed,
      .stop = {.time_budget_seconds = flags.time_budget_seconds},
      .checkpoints = {.every_iterations = 1, .keep = 1, .rank_by = objective},
      .storage = {.local_dir = flags.local_dir, .resume = true},
      .execution = {.stop_token = std::move(interrupted)},
      .callbacks = {rung::terminal_progress({.metrics = {"train_loss"}})},
  });
}

void show_winner(const rung::Analysis& analysis, const Images& test) {
  const auto checkpoint = analysis.best_checkpoint();
  if (!checkpoint) {
    throw rung::Error("no trial finished an epoch; see " + analysis.dir().string());
  }
  const rung::Config& config = analysis.best().config;
  const double accuracy = load_network(config, checkpoint->path).accuracy(test);
  std::cout << "\nBest config:         " << config << std::fixed << std::setprecision(2)
            << "\nBest checkpoint:     " << checkpoint->path.string()
            << "\nValidation accuracy: " << 100 * checkpoint->result.get<double>("val_accuracy")
            << "% after epoch " << checkpoint->result.step()
            << "\nTest accuracy:       " << 100 * accuracy << "% on " << test.size()
            << " images that tuning never saw\n\n";
}

int demo(const Flags& flags) {
  const rung::InterruptGuard interrupt;
  Dataset dataset = load_dataset(flags.data, flags.images);
  const auto data = std::make_shared<const TuningData>(std::move(dataset.tuning));
  std::cout << "Fashion-MNIST, by Zalando Research: " << data->train.size()
            << " images to train on, " << data->validation.size() << " to choose by.\n"
            << std::flush;

  const rung::Analysis analysis = tune(flags, data, interrupt.token());
  if (analysis.end_reason() == rung::EndReason::Cancelled) {
    std::cout << "\nInterrupted. Run the same command again to carry on.\n";
    return exit_interrupted;
  }
  show_winner(analysis, dataset.test);
  if (analysis.end_reason() == rung::EndReason::TimeBudget) {
    std::cout << "The time budget ran out; a larger --time-budget tries the remaining configs.\n";
  }
  std::cout << "This search is finished. To start afresh, delete " << analysis.dir().string()
            << " or give another --local-dir.\n";
  const auto failed = [](const rung::TrialInfo& trial) {
    return trial.status == rung::TrialStatus::Error;
  };
  return std::ranges::any_of(analysis.trials(), failed) ? exit_failed : 0;
}

}  // namespace
}  // namespace fashion

int main(int argc, char** argv) {
  try {
    const std::vector<std::string_view> arguments(argv + 1, argv + argc);
    const fashion::Flags flags = fashion::parse_flags(arguments);
    if (flags.help) {
      std::cout << fashion::usage();
      return 0;
    }
    return fashion::demo(flags);
  } catch (const rung::InputError& error) {
    std::cerr << "fashion_mnist: " << error.what() << '\n';
    return fashion::exit_bad_input;
  } catch (const std::exception& error) {
    std::cerr << "fashion_mnist: " << error.what() << '\n';
    return fashion::exit_failed;
  }
}
