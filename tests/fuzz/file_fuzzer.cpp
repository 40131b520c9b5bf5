// A libFuzzer harness for experiment files. From the repository's root:
//
//   clang++ -std=c++20 -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
//     -Iinclude -Isrc -Itests tests/fuzz/file_fuzzer.cpp src/{api,space,text}/*.cpp
//     src/spec/{document*,eval*,form_names,outline,*_parser,plain_scalar,robonet_scalars}.cpp
//     src/spec/{source_text,space_reader,yaml_errors}.cpp -lyaml-cpp -o file_fuzzer
//   ./file_fuzzer -max_len=2000 -max_total_time=240 FOLDER_OF_SAMPLES

#include <cstddef>
#include <cstdint>
#include <string>

#include "spec/every_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  rung::test::makes_a_config(std::string(data, data + size));
  return 0;
}
