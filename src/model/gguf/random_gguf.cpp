#include "model/gguf/random_gguf.h"

#include <fcntl.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <span>

#include "base/interrupt.h"

namespace headroom {
namespace {

constexpr int64_t alignment = 32;

int64_t padding_after(int64_t bytes) { return -bytes & (alignment - 1); }

template <typename T>
void append(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_text(std::string& bytes, const std::string& text) {
  append<uint64_t>(bytes, text.size());
  bytes += text;
}

// llama.cpp insists on each key's own type.
void append_entry(std::string& bytes, const std::string& key, const Json& value) {
  enum Kind : uint32_t { u16 = 2, u32 = 4, i32 = 5, f32 = 6, text = 8 };
  append_text(bytes, key);
  if (value.is_string()) {
    append(bytes, text);
    append_text(bytes, value.get<std::string>());
  } else if (value.is_number_float()) {
    append(bytes, f32);
    append(bytes, value.get<float>());
  } else if (key == "split.no" || key == "split.count") {
    append(bytes, u16);
    append(bytes, value.get<uint16_t>());
  } else {
    append(bytes, key == "split.tensors.count" ? i32 : u32);
    append(bytes, value.get<uint32_t>());
  }
}

std::string encode_header(const std::map<std::string, Json>& metadata,
                          std::span<const GgufTensor> tensors) {
  std::string bytes = "GGUF";
  append<uint32_t>(bytes, 3);
  append<uint64_t>(bytes, tensors.size());
  append<uint64_t>(bytes, metadata.size());
  for (const auto& [key, value] : metadata) append_entry(bytes, key, value);
  int64_t offset = 0;
  for (const GgufTensor& tensor : tensors) {
    append_text(bytes, tensor.name);
    append(bytes, static_cast<uint32_t>(tensor.shape.size()));
    for (const int64_t size : tensor.shape) append(bytes, size);
    append(bytes, tensor.type.number);
    append(bytes, offset);
    offset += tensor.bytes() + padding_after(tensor.bytes());
  }
  return bytes.append(padding_after(std::ssize(bytes)), '\0');
}

// Activations keep their size from layer to layer and depend on the token, so that the router
// spreads tokens over all the experts, as a trained one does.
double spread_of(const GgufTensor& tensor) {
  if (tensor.name == "token_embd.weight") return 1;
  if (tensor.name.ends_with(".bias")) return 0.01;
  return 1 / std::sqrt(static_cast<double>(tensor.shape[0]));
}

// Turns random bytes into values of about the tensor's spread, by setting their exponents.
void tame(const GgufTensor& tensor, std::string& bytes) {
  const auto exponent = [&](double spread_of_codes) {
    return static_cast<int>(std::lround(std::log2(spread_of(tensor) / spread_of_codes)));
  };
  const auto half = [](int power) { return static_cast<uint16_t>(std::max(15 + power, 1) << 10); };
  const auto set_bits = [&]<typename T>(T kept, T fixed) {
    for (size_t at = 0; at < bytes.size(); at += tensor.type.block_bytes) {
      T value;
      std::memcpy(&value, &bytes[at], sizeof value);
      value = (value & kept) | fixed;
      std::memcpy(&bytes[at], &value, sizeof value);
    }
  };
  const std::string_view type = tensor.type.name;
  if (tensor.name.ends_with("norm.weight")) {
    set_bits(uint32_t{0}, std::bit_cast<uint32_t>(1.0F));
  } else if (type == "f32") {
    set_bits(uint32_t{0x807fffff}, static_cast<uint32_t>(127 + exponent(1.5)) << 23);
  } else if (type == "f16") {
    set_bits(uint16_t{0x83ff}, half(exponent(1.5)));
  } else if (type == "mxfp4") {
    set_bits(uint8_t{0}, static_cast<uint8_t>(128 + exponent(5.9)));
  } else {
    ensure(type == "q8_0" || type == "q4_0", "a type that can be made at random");
    // The codes' mean is not 0, which a scale of either sign evens out.
    set_bits(uint16_t{0x8000}, half(exponent(type == "q8_0" ? 74 : 4.6)));
  }
}

class WeightWriter {
 public:
  WeightWriter(int64_t total_bytes, Progress& progress)
      : total_bytes_(total_bytes), progress_(progress) {}

  void write(const GgufTensor& tensor, int fd, const fs::path& name) {
    const int64_t piece_bytes = tensor.type.block_bytes << 17;
    for (int64_t left = tensor.bytes(); left > 0; left -= piece_bytes) {
      fill(std::min(left, piece_bytes));
      tame(tensor, piece_);
      write_all(fd, name, piece_);
      done_bytes_ += std::ssize(piece_);
      progress_.update("Writing random weights",
                       static_cast<double>(done_bytes_) / static_cast<double>(total_bytes_));
      throw_if_interrupted();
    }
    write_all(fd, name, std::string(padding_after(tensor.bytes()), '\0'));
  }

 private:
  // SplitMix64, since the standard engines would take minutes over a large model.
  uint64_t next_bits() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  void fill(size_t count) {
    piece_.resize((count + 7) / 8 * 8);
    for (size_t at = 0; at < piece_.size(); at += 8) {
      const uint64_t bits = next_bits();
      std::memcpy(&piece_[at], &bits, sizeof bits);
    }
    piece_.resize(count);
  }

  int64_t total_bytes_;
  int64_t done_bytes_ = 0;
  Progress& progress_;
  uint64_t state_ = 0;
  std::string piece_;
};

}  // namespace

std::string random_gguf_name(const Gguf& header) {
  const auto parts = header.count("split.count");
  return parts ? fmt::format("random-00001-of-{:05}.gguf", *parts) : "random.gguf";
}

void write_random_gguf(const Gguf& header, const fs::path& folder, Progress& progress) {
  const std::vector<std::string> names = gguf_part_names(random_gguf_name(header));
  const size_t count = header.tensors.size();
  WeightWriter weights(header.file_bytes, progress);
  for (size_t part = 0; part < names.size(); ++part) {
    const size_t first = part * count / names.size();
    const auto tensors =
        std::span(header.tensors).subspan(first, (part + 1) * count / names.size() - first);
    auto metadata = part == 0 ? header.metadata : std::map<std::string, Json>();
    if (names.size() > 1) {
      metadata.insert(
          {{"split.no", part}, {"split.count", names.size()}, {"split.tensors.count", count}});
    }
    const fs::path path = folder / names[part];
    const FileDescriptor file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
    write_all(file.get(), path, encode_header(metadata, tensors));
    for (const GgufTensor& tensor : tensors) weights.write(tensor, file.get(), path);
  }
}

}  // namespace headroom
