#include "rl/policy/snapshot.hpp"

#include <bit>
#include <boost/crc.hpp>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "rl/settings/keys.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

using Json = nlohmann::json;

constexpr int format_version = 1;
/// The format's own limit.
constexpr std::uint64_t most_header_bytes = 100'000'000;
/// JSON has no NaN or infinity, so they are written as {"$real": "NaN"}.
constexpr const char* real_mark = "$real";

Json json_of(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Null: return nullptr;
    case Value::Kind::Bool: return value.as<bool>();
    case Value::Kind::Integer: return value.as<std::int64_t>();
    case Value::Kind::Text: return value.text();
    case Value::Kind::Real:
      return std::isfinite(*value.number()) ? Json(*value.number())
                                            : Json::object({{real_mark, to_string(value)}});
    default: break;
  }
  Json json = value.kind() == Value::Kind::List ? Json::array() : Json::object();
  if (json.is_array()) {
    for (const Value& item : value.items()) {
      json.push_back(json_of(item));
    }
  } else {
    for (const Field& field : value.fields()) {
      json[field.key] = json_of(field.value);
    }
  }
  return json;
}

Value value_of(const Json& json, int levels_left) {
  if (levels_left == 0) {
    throw InputError("its notes are nested too deeply");
  }
  if (json.is_object() && json.size() == 1 && json.contains(real_mark)) {
    return std::strtod(json[real_mark].get<std::string>().c_str(), nullptr);
  }
  if (json.is_object()) {
    Value::Map fields;
    for (const auto& [key, item] : json.items()) {
      fields.emplace_back(key, value_of(item, levels_left - 1));
    }
    return Value::map(std::move(fields));
  }
  if (json.is_array()) {
    Value::List items;
    for (const Json& item : json) {
      items.push_back(value_of(item, levels_left - 1));
    }
    return Value::list(std::move(items));
  }
  switch (json.type()) {
    case Json::value_t::boolean: return json.get<bool>();
    case Json::value_t::string: return json.get<std::string>();
    case Json::value_t::number_float: return json.get<double>();
    default: return json.is_null() ? Value() : Value(json.get<std::int64_t>());
  }
}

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

std::string checksum_of(const std::map<std::string, Tensor>& tensors) {
  boost::crc_32_type crc;
  for (const auto& [name, tensor] : tensors) {
    crc.process_bytes(tensor.numbers.data(), tensor.numbers.size() * sizeof(float));
  }
  return std::to_string(crc.checksum());
}

Value read_notes(const Json& header) {
  if (!header.contains("/__metadata__/rung"_json_pointer)) {
    throw InputError("rung did not write it");
  }
  const Json& metadata = header["__metadata__"];
  if (const auto version = metadata.at("rung_format").get<std::string>();
      version != std::to_string(format_version)) {
    throw InputError("it has format " + version + ", but this rung reads up to " +
                     std::to_string(format_version) + "; use a later rung");
  }
  return value_of(Json::parse(metadata["rung"].get<std::string>()), 256);
}

/// `bytes_left` is what earlier tensors have left of the file, so that none can claim more.
Tensor read_tensor(std::ifstream& in, const Json& entry, std::uint64_t start,
                   std::uint64_t& bytes_left) {
  Tensor tensor{.shape = entry.at("shape").get<std::vector<std::int64_t>>()};
  const auto begin = entry.at("data_offsets").at(0).get<std::uint64_t>();
  const std::uint64_t bytes = entry.at("data_offsets").at(1).get<std::uint64_t>() - begin;
  double size = 1;
  for (const std::int64_t side : tensor.shape) {
    size *= static_cast<double>(side);
  }
  if (entry.at("dtype") != "F32" || size * sizeof(float) != static_cast<double>(bytes)) {
    throw InputError("a tensor is not float32 of its stated shape");
  }
  if (bytes > bytes_left) {
    throw InputError("it is cut short");
  }
  bytes_left -= bytes;
  tensor.numbers.resize(bytes / sizeof(float));
  in.seekg(static_cast<std::streamoff>(start + begin));
  read_bytes(in, std::span(tensor.numbers));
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
  Snapshot snapshot{.notes = read_notes(header)};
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
    throw InputError("the saved file lacks the tensor " + quote(name));
  }
  return found->second.numbers;
}

const std::vector<float>& Snapshot::numbers(const std::string& name, std::size_t size) const {
  if (numbers(name).size() != size) {
    throw InputError("the saved tensor " + quote(name) + " has " +
                     std::to_string(numbers(name).size()) + " numbers, not " +
                     std::to_string(size));
  }
  return numbers(name);
}

void Snapshot::write(const std::filesystem::path& file) const {
  Json header;
  header["__metadata__"] = {{"rung_format", std::to_string(format_version)},
                            {"rung_crc32", checksum_of(tensors)},
                            {"rung", dump(json_of(notes))}};
  std::size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const std::size_t end = offset + tensor.numbers.size() * sizeof(float);
    header[name] = {{"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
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
    write_bytes(out, std::span(entry.second.numbers));
  }
  out.close();
  if (!out) {
    throw StorageError("cannot write " + quote(file.string()) + ": " +
                       std::generic_category().message(errno));
  }
}

Snapshot Snapshot::read(const std::filesystem::path& file) {
  const std::string start = "cannot read " + quote(file.string()) + ": ";
  try {
    return read_snapshot(file);
  } catch (const InputError& error) {
    throw InputError(start + error.what());
  } catch (const Json::exception&) {
    throw InputError(start + "its header is damaged");
  }
}

const Value& note(const Value& notes, std::string_view path) {
  const Value* found = notes.find(path);
  if (found == nullptr) {
    throw InputError("the saved file lacks the note " + quote(path));
  }
  return *found;
}

Value note_of(const Random& random) { return std::bit_cast<std::int64_t>(random.state()); }

Random random_from(const Value& note) {
  return Random(std::bit_cast<std::uint64_t>(note.as<std::int64_t>("a saved generator")));
}

}  // namespace rung::rl::detail
