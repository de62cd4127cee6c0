#include "model/gguf/gguf.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <regex>
#include <utility>

#include "base/mapping.h"

namespace headroom {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t max_header_bytes = 256 * mebibyte;
constexpr uint64_t max_entries = 1 << 16;
constexpr uint64_t max_kept_length = 4096;
// Far above any model, and low enough that no sum of sizes overflows.
constexpr int64_t max_values = int64_t{1} << 44;

constexpr auto ggml_types = std::to_array<GgmlType>(
    {{0, "f32", 1, 4},         {1, "f16", 1, 2},         {2, "q4_0", 32, 18},
     {3, "q4_1", 32, 20},      {6, "q5_0", 32, 22},      {7, "q5_1", 32, 24},
     {8, "q8_0", 32, 34},      {9, "q8_1", 32, 36},      {10, "q2_K", 256, 84},
     {11, "q3_K", 256, 110},   {12, "q4_K", 256, 144},   {13, "q5_K", 256, 176},
     {14, "q6_K", 256, 210},   {15, "q8_K", 256, 292},   {16, "iq2_xxs", 256, 66},
     {17, "iq2_xs", 256, 74},  {18, "iq3_xxs", 256, 98}, {19, "iq1_s", 256, 50},
     {20, "iq4_nl", 32, 18},   {21, "iq3_s", 256, 110},  {22, "iq2_s", 256, 82},
     {23, "iq4_xs", 256, 136}, {24, "i8", 1, 1},         {25, "i16", 1, 2},
     {26, "i32", 1, 4},        {27, "i64", 1, 8},        {28, "f64", 1, 8},
     {29, "iq1_m", 256, 56},   {30, "bf16", 1, 2},       {34, "tq1_0", 256, 54},
     {35, "tq2_0", 256, 66},   {39, "mxfp4", 32, 17},    {40, "nvfp4", 64, 36},
     {41, "q1_0", 128, 18}});

enum class ValueKind : uint32_t {
  u8,
  i8,
  u16,
  i16,
  u32,
  i32,
  f32,
  flag,
  text,
  list,
  u64,
  i64,
  f64
};

// Asks its source for ever larger pieces, since each may be a request over the network.
class HeaderReader {
 public:
  HeaderReader(const ByteSource& source, const std::string& name) : source_(source), name_(name) {}

  Gguf read() {
    read_version();
    const auto tensor_count = take<uint64_t>();
    const auto entry_count = take<uint64_t>();
    if (tensor_count > max_entries || entry_count > max_entries)
      fail(fmt::format("it lists over {} tensors or keys", max_entries));
    Gguf gguf;
    for (uint64_t i = 0; i < entry_count; ++i) {
      const std::string key = take_text();
      gguf.metadata[key] = take_value(take<ValueKind>());
    }
    int64_t data_bytes = 0;
    for (uint64_t i = 0; i < tensor_count; ++i) {
      const GgufTensor& tensor = gguf.tensors.emplace_back(take_tensor());
      const auto offset = take<int64_t>();
      if (offset < 0 || offset > max_values) fail(tensor.name + " lies outside any file");
      data_bytes = std::max(data_bytes, offset + tensor.bytes());
    }
    const int64_t alignment = gguf.count("general.alignment").value_or(32);
    if (!std::has_single_bit(static_cast<uint64_t>(alignment)))
      fail("its alignment is not a power of two");
    const int64_t padding = tensor_count == 0 ? 0 : -position() & (alignment - 1);
    gguf.file_bytes = position() + padding + data_bytes;
    return gguf;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError("{} is not a usable GGUF file: {}", name_, cause);
  }

  int64_t position() const { return start_ + static_cast<int64_t>(used_); }

  std::string_view take_bytes(uint64_t count) {
    if (std::cmp_greater(count, max_header_bytes - position()))
      fail("its header is damaged, or over 256 MiB");
    if (count > buffer_.size() - used_) {
      start_ = position();
      buffer_.erase(0, std::exchange(used_, 0));
      buffer_ += source_(start_ + std::ssize(buffer_), std::max<size_t>(count, piece_));
      piece_ = std::min(4 * piece_, 16 * mebibyte);
      if (count > buffer_.size()) fail("it ends inside its header");
    }
    used_ += count;
    return std::string_view(buffer_).substr(used_ - count, count);
  }

  template <typename T>
  T take() {
    T value;
    take_bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::string take_text() {
    return std::string(take_bytes(take<uint64_t>()).substr(0, max_kept_length));
  }

  void read_version() {
    const std::string_view magic = take_bytes(4);
    if (magic == "vers") fail("it is a Git LFS pointer; run `git lfs pull`");
    if (magic != "GGUF") fail("it does not start with GGUF");
    const auto version = take<uint32_t>();
    if (version != 0 && (version & 0xffff) == 0) fail("it is big-endian");
    if (version != 2 && version != 3) fail(fmt::format("its version is {}, not 2 or 3", version));
  }

  Json take_value(ValueKind kind) {
    using enum ValueKind;
    switch (kind) {
      case u8: return take<uint8_t>();
      case i8: return take<int8_t>();
      case u16: return take<uint16_t>();
      case i16: return take<int16_t>();
      case u32: return take<uint32_t>();
      case i32: return take<int32_t>();
      case u64: return take<uint64_t>();
      case i64: return take<int64_t>();
      case f32: return take<float>();
      case f64: return take<double>();
      case flag: return take<uint8_t>() != 0;
      case text: return take_text();
      case list: return take_list();
    }
    fail(fmt::format("a value has the unknown type {}", static_cast<uint32_t>(kind)));
  }

  Json take_list() {
    const auto kind = take<ValueKind>();
    const auto length = take<uint64_t>();
    if (kind == ValueKind::list) fail("it has a list of lists, which llama.cpp does not read");
    if (length > max_header_bytes) fail("its header is damaged, or over 256 MiB");
    const bool is_kept = kind != ValueKind::text && length <= max_kept_length;
    Json values = is_kept ? Json::array() : Json();
    for (uint64_t i = 0; i < length; ++i) {
      Json value = take_value(kind);
      if (is_kept) values.push_back(std::move(value));
    }
    return values;
  }

  GgufTensor take_tensor() {
    GgufTensor tensor{take_text()};
    const auto rank = take<uint32_t>();
    if (rank > 4) fail(fmt::format("{} has {} axes", tensor.name, rank));
    int64_t values = 1;
    for (uint32_t axis = 0; axis < rank; ++axis) {
      const int64_t size = tensor.shape.emplace_back(take<int64_t>());
      if (size < 1 || size > (max_values >> 4) / values)
        fail(tensor.name + " has an impossible shape");
      values *= size;
    }
    if (rank == 0) tensor.shape = {1};
    const auto number = take<uint32_t>();
    const auto* type = find_in(ggml_types, number, &GgmlType::number);
    if (type == nullptr)
      fail(fmt::format("{} has the type {}, which Headroom does not know", tensor.name, number));
    if (tensor.shape[0] % type->block_values != 0)
      fail(fmt::format("the rows of {} are not whole blocks of {}", tensor.name, type->name));
    tensor.type = *type;
    return tensor;
  }

  const ByteSource& source_;
  const std::string& name_;
  std::string buffer_;
  int64_t start_ = 0;
  size_t used_ = 0;
  size_t piece_ = mebibyte / 4;
};

}  // namespace

const GgmlType& ggml_type_named(std::string_view name) {
  const auto* found = find_in(ggml_types, name, &GgmlType::name);
  ensure(found != nullptr, "a type of ggml's");
  return *found;
}

int64_t GgufTensor::value_count() const {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

std::optional<int64_t> Gguf::count(const std::string& key) const {
  const auto* found = find_value(metadata, key);
  if (found == nullptr) return {};
  const Json& value = *found;
  if (!value.is_number_integer() || value.get<double>() < 0 || value.get<double>() > 0x1p31)
    throw InputError("the GGUF key {} should be a count, and is {:.40}", key, dump_json(value));
  return value.get<int64_t>();
}

Gguf read_gguf_header(const ByteSource& source, const std::string& name) {
  return HeaderReader(source, name).read();
}

Gguf read_gguf_file(const fs::path& file) {
  if (fs::is_directory(file)) throw InputError("the model {} is not a file", file.string());
  const Mapping mapping = Mapping::read_only(file);
  const std::string_view bytes = mapping.view();
  Gguf gguf = read_gguf_header(
      [&](int64_t offset, size_t count) { return std::string(bytes.substr(offset, count)); }, file);
  if (gguf.file_bytes > std::ssize(bytes)) {
    throw InputError("{} is cut short: it has {} of its {} bytes", file.string(), bytes.size(),
                     gguf.file_bytes);
  }
  return gguf;
}

Texts gguf_part_names(const std::string& file_name) {
  constexpr size_t suffix_length = std::string_view("-00001-of-00003.gguf").size();
  const size_t stem = file_name.size() - std::min(file_name.size(), suffix_length);
  const std::string suffix = file_name.substr(stem);
  std::smatch match;
  if (!std::regex_match(suffix, match, std::regex(R"(-\d{5}-of-(?!00000)(\d{5})\.gguf)")))
    return {file_name};
  Texts names;
  for (int part = 1, count = std::stoi(match[1]); part <= count; ++part)
    names.push_back(fmt::format("{}-{:05}-of-{:05}.gguf", file_name.substr(0, stem), part, count));
  return names;
}

Gguf read_gguf_parts(const std::string& file_name,
                     const std::function<Gguf(const std::string&)>& read) {
  const Texts names = gguf_part_names(file_name);
  Gguf whole;
  for (int64_t index = 0; index < std::ssize(names); ++index) {
    Gguf part = read(names[index]);
    const int64_t number = part.count("split.no").value_or(0);
    const int64_t count = std::max<int64_t>(1, part.count("split.count").value_or(1));
    if (number != index || count != std::ssize(names)) {
      throw InputError(
          "{} is part {} of {}, which its name does not say; llama.cpp finds the parts by names "
          "such as NAME-00001-of-{:05}.gguf",
          names[index], number + 1, count, count);
    }
    if (index == 0) whole.metadata = std::move(part.metadata);
    append(whole.tensors, std::move(part.tensors));
    whole.file_bytes += part.file_bytes;
    if (whole.tensors.size() > max_entries)
      throw InputError("the parts of {} hold over {} tensors", names[0], max_entries);
  }
  const int64_t found = std::ssize(whole.tensors);
  if (const int64_t listed = whole.count("split.tensors.count").value_or(found); listed != found) {
    throw InputError("the parts of {} hold {} tensors of {}, so they are not of one model",
                     names[0], found, listed);
  }
  return whole;
}

Gguf read_gguf_model(const fs::path& file) {
  return read_gguf_parts(file.filename(), [&](const std::string& name) {
    return read_gguf_file(file.parent_path() / name);
  });
}

}  // namespace headroom
