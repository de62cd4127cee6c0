#include "model/gguf/random_gguf.h"

#include <fcntl.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <span>

#include "base/interrupt.h"
#include "base/plugin.h"
#include "hardware/software/plugin_builder.h"
#include "headroom/gguf_plugin.h"
#include "model/gguf/made_up_vocabulary.h"

namespace headroom {
namespace {

// Activations keep their size from layer to layer and depend on the token, so that the router
// spreads tokens over all the experts, as a trained one does.
double spread_of(const GgufTensor& tensor) {
  if (tensor.name == "token_embd.weight") return 1;
  if (tensor.name.ends_with(".bias")) return 0.01;
  return 1 / std::sqrt(static_cast<double>(tensor.shape[0]));
}

// Turns random bytes into values of about the tensor's spread, by setting their exponents.
void set_exponents(const GgufTensor& tensor, std::string& bytes) {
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
      set_exponents(tensor, piece_);
      write_all(fd, name, piece_);
      done_bytes_ += std::ssize(piece_);
      progress_.update("Writing random weights",
                       static_cast<double>(done_bytes_) / static_cast<double>(total_bytes_));
      throw_if_interrupted();
    }
    write_all(fd, name, std::string(-tensor.bytes() & (HEADROOM_GGUF_ALIGNMENT - 1), '\0'));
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

void write_random_gguf(const Gguf& header, const fs::path& folder, const std::string& library,
                       Progress& progress) {
  const auto& ggml = *static_cast<const HeadroomGgufApi*>(load_plugin_file(
      provide_plugin("llama", progress), "headroom_gguf_plugin", HEADROOM_GGUF_ABI));
  const Texts names = gguf_part_names(random_gguf_name(header));
  const size_t count = header.tensors.size();
  WeightWriter weights(header.file_bytes, progress);
  for (size_t part = 0; part < names.size(); ++part) {
    const size_t first = part * count / names.size();
    const auto tensors =
        std::span(header.tensors).subspan(first, (part + 1) * count / names.size() - first);
    auto metadata = part == 0 ? header.metadata : std::map<std::string, Json>();
    if (part == 0) {
      for (auto& [key, value] : made_up_vocabulary(header.tensors.at(0).shape.at(1)))
        metadata[key] = std::move(value);
    }
    if (names.size() > 1) {
      metadata.insert(
          {{"split.no", part}, {"split.count", names.size()}, {"split.tensors.count", count}});
    }
    const fs::path path = folder / names[part];
    Json listed = Json::array();
    for (const GgufTensor& tensor : tensors)
      listed.push_back(
          {{"name", tensor.name}, {"shape", tensor.shape}, {"type", tensor.type.number}});
    call_plugin(ggml.write_header, path.c_str(), library.c_str(),
                dump_json({{"metadata", metadata}, {"tensors", listed}}).c_str());
    const FileDescriptor file = open_file(path, O_WRONLY | O_APPEND);
    for (const GgufTensor& tensor : tensors) weights.write(tensor, file.get(), path);
  }
}

}  // namespace headroom
