// A libFuzzer harness for experiment files. docs/building.md says how to run it.

#include <cstddef>
#include <cstdint>
#include <string>

#include "spec/every_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  rung::test::makes_a_config(std::string(data, data + size));
  return 0;
}
