// The program that each consumer project builds.

#include <iostream>
#include <rung/json.hpp>
#include <rung/rung.hpp>

int main() try {
  const rung::Space space = {{"x", rung::grid({1, 2, 3})}};
  std::cout << nlohmann::json(space.grid_point(1, 0)) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
