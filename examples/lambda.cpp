// The least that rung needs: a function, a space, and which way is better.

#include <cmath>
#include <iostream>
#include <rung/rung.hpp>

int main() {
  const rung::Analysis analysis = rung::run({
      .trainable = [](const rung::Config& c) { return std::pow(c.get<double>("x") - 3, 2); },
      .space = {{"x", rung::uniform(-10, 10)}},
      .objective = rung::minimize("loss"),
      .num_samples = 50,
  });
  std::cout << "best: " << analysis.best().config << '\n';
}
