// Usage: rung_ask_tell SEARCHER SPACE TRIALS SEED
//
// Lets Python evaluate for one of rung's searchers: it prints a config on a line, and reads its
// loss from the next.

#include <iostream>
#include <map>
#include <string>

#include "rung/json.hpp"
#include "rung/rung.hpp"

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::map<std::string, rung::AnySearcher> searchers{
      {"random", rung::RandomSearch()}, {"sobol", rung::SobolSearch()}, {"tpe", rung::Tpe()},
      {"gp", rung::GaussianProcess()},  {"auto", rung::AutoSearch()},   {"cmaes", rung::CmaEs()}};
  rung::Study study({.space = rung::Space(nlohmann::json::parse(words.at(1)).get<rung::Value>()),
                     .objective = rung::minimize("loss"),
                     .num_samples = std::stoll(words.at(2)),
                     .searcher = searchers.at(words.at(0)),
                     .seed = std::stoull(words.at(3))});
  std::string loss;
  while (const std::optional<rung::Assignment> trial = study.ask()) {
    std::cout << trial->config.to_value() << '\n' << std::flush;
    std::getline(std::cin, loss);
    study.tell(trial->id, std::stod(loss));
  }
} catch (const std::exception& error) {
  std::cerr << "rung_ask_tell: " << error.what() << '\n';
  return 1;
}
