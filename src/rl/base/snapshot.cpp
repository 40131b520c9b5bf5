#include "rl/base/snapshot.hpp"

#include <fmt/core.h>

#include <bit>
#include <boost/crc.hpp>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

using Json = nlohmann::json;

constexpr int format_version = 1;
/// The format's own limit.
constexpr std::uint64_t most_header_bytes = 100'000'000;

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <class T>
void read_bytes(std::ifstream& in, std::span<T> to) {
  if (!in.read(reinterpret_cast<char*>(to.data()), static_cast<std::streamsize>(to.size_bytes()))) {
    throw InputError("it is cut short");
  }
}

template <class T>
void write_bytes(std::ofstream& out, std::span<const T> from) {
  out.write(reinterpret_cast<const char*>(from.data()),
            static_cast<std::streamsize>(from.size_bytes()));
}

std::span<const std::byte> bytes_of(const Tensor& tensor) {
  return tensor.bytes.empty() ? std::as_bytes(std::span(tensor.numbers))
                              : std::as_bytes(std::span(tensor.bytes));
}

std::string checksum_of(const std::map<std::string, Tensor>& tensors) {
  boost::crc_32_type crc;
  for (const auto& [name, tensor] : tensors) {
    crc.process_bytes(bytes_of(tensor).data(), bytes_of(tensor).size());
  }
  return std::to_string(crc.checksum());
}

Value read_metadata(const Json& header) {
  if (!header.contains("/__metadata__/rung"_json_pointer)) {
    throw InputError("rung did not write it");
  }
  const Json& metadata = header["__metadata__"];
  if (const auto version = metadata.at("rung_format").get<std::string>();
      version != std::to_string(format_version)) {
    throw InputError(fmt::format("it has format {}, but this rung reads up to {}; use a later rung",
                                 version, format_version));
  }
  return metadata_from_json(metadata["rung"].get<std::string>());
}

/// `bytes_left` is the part of the file that no tensor has claimed yet. It bounds the allocation.
Tensor read_tensor(std::ifstream& in, const Json& entry, std::uint64_t start,
                   std::uint64_t& bytes_left) {
  Tensor tensor{.shape = entry.at("shape").get<std::vector<std::int64_t>>()};
  const auto begin = entry.at("data_offsets").at(0).get<std::uint64_t>();
  const std::uint64_t bytes = entry.at("data_offsets").at(1).get<std::uint64_t>() - begin;
  double size = 1;
  for (const std::int64_t side : tensor.shape) {
    size *= static_cast<double>(side);
  }
  const bool is_float = entry.at("dtype") == "F32";
  if ((!is_float && entry.at("dtype") != "U8") ||
      (is_float ? size * sizeof(float) : size) != static_cast<double>(bytes)) {
    throw InputError("a tensor is not float32 or bytes of its stated shape");
  }
  if (bytes > bytes_left) {
    throw InputError("it is cut short");
  }
  bytes_left -= bytes;
  tensor.numbers.resize(is_float ? bytes / sizeof(float) : 0);
  tensor.bytes.resize(is_float ? 0 : bytes);
  in.seekg(static_cast<std::streamoff>(start + begin));
  read_bytes(in, std::span(tensor.numbers));
  read_bytes(in, std::span(tensor.bytes));
  return tensor;
}

Snapshot read_snapshot(const std::filesystem::path& file) {
  std::error_code cause;
  const std::uint64_t file_bytes = std::filesystem::file_size(file, cause);
  if (cause) {
    throw InputError(cause.message());
  }
  std::ifstream in(file, std::ios::binary);
  if (!in) {
    throw InputError(std::generic_category().message(errno));
  }
  std::uint64_t header_bytes = 0;
  read_bytes(in, std::span(&header_bytes, 1));
  const std::uint64_t start = sizeof(header_bytes) + header_bytes;
  if (header_bytes > most_header_bytes || start > file_bytes) {
    throw InputError("it is cut short, or not a safetensors file");
  }
  std::string text(header_bytes, ' ');
  read_bytes(in, std::span<char>(text));
  const Json header = Json::parse(text);
  Snapshot snapshot{.metadata = read_metadata(header)};
  std::uint64_t bytes_left = file_bytes - start;
  for (const auto& [name, entry] : header.items()) {
    if (name != "__metadata__") {
      snapshot.tensors[name] = read_tensor(in, entry, start, bytes_left);
    }
  }
  const Json& metadata = header["__metadata__"];
  if (metadata.contains("rung_crc32") && metadata["rung_crc32"] != checksum_of(snapshot.tensors)) {
    throw InputError(
        "its tensors are damaged; if you changed them, remove the metadata's rung_crc32");
  }
  return snapshot;
}

}  // namespace

void Snapshot::put(const std::string& name, std::span<const float> numbers) {
  tensors[name] = {.shape = {std::ssize(numbers)}, .numbers = {numbers.begin(), numbers.end()}};
}

const std::vector<float>& Snapshot::numbers(const std::string& name) const {
  const auto found = tensors.find(name);
  if (found == tensors.end()) {
    throw InputError(fmt::format("the saved file lacks the tensor '{}'", name));
  }
  return found->second.numbers;
}

const std::vector<float>& Snapshot::numbers(const std::string& name, std::size_t size) const {
  if (numbers(name).size() != size) {
    throw InputError(fmt::format("the saved tensor '{}' has {} numbers, not {}", name,
                                 numbers(name).size(), size));
  }
  return numbers(name);
}

void Snapshot::write(const std::filesystem::path& file) const {
  Json header;
  header["__metadata__"] = {{"rung_format", std::to_string(format_version)},
                            {"rung_crc32", checksum_of(tensors)},
                            {"rung", metadata_to_json(metadata)}};
  std::size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const std::size_t end = offset + bytes_of(tensor).size();
    header[name] = {{"dtype", tensor.bytes.empty() ? "F32" : "U8"},
                    {"shape", tensor.shape},
                    {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = dump(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t header_bytes = text.size();
  if (header_bytes > most_header_bytes) {
    throw Error(
        "the environments' states take more than the 100 MB that a checkpoint has for them");
  }
  std::ofstream out(file, std::ios::binary);
  write_bytes(out, std::span(&header_bytes, 1));
  out << text;
  for (const auto& entry : tensors) {
    write_bytes(out, bytes_of(entry.second));
  }
  out.close();
  if (!out) {
    throw StorageError(fmt::format("cannot write '{}': {}", file.string(),
                                   std::generic_category().message(errno)));
  }
}

Snapshot Snapshot::read(const std::filesystem::path& file) {
  const std::string start = fmt::format("cannot read '{}': ", file.string());
  try {
    return read_snapshot(file);
  } catch (const InputError& error) {
    throw InputError(start + error.what());
  } catch (const Json::exception&) {
    throw InputError(start + "its header is damaged");
  }
}

}  // namespace rung::rl::detail
