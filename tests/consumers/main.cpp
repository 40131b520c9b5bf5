// The program that each consumer project builds.

#include <cmath>
#include <exception>
#include <iostream>
#include <rung/json.hpp>
#include <rung/rung.hpp>

int main() try {
  const rung::Analysis analysis = rung::run({
      .trainable = [](const rung::Config& config) { return std::abs(config.get<double>("x") - 2); },
      .space = {{"x", rung::grid({1, 2, 3})}},
      .objective = rung::minimize("loss"),
      .storage = {.local_dir = "results"},
  });
  std::cout << nlohmann::json(analysis.best().config) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
