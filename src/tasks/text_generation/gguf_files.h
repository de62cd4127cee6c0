// A language model's GGUF comes from a file or its parts, a repository, a transformers model
// that is converted, or a blueprint that is filled with random weights.
#pragma once

#include "model/gguf/gguf.h"
#include "tasks/model_hooks.h"

namespace headroom {

// Tells a GGUF model by its name, or by what a local folder holds. The network is not asked.
bool names_gguf(const Resource& model);

// Headroom converts the transformers models of these architectures with their projectors.
inline constexpr std::array vision_architectures = {"Idefics3ForConditionalGeneration",
                                                    "SmolVLMForConditionalGeneration"};

class GgufSource {
 public:
  // Touches neither the disk nor the network.
  explicit GgufSource(const ModelSetup& setup);
  // A transformers model is converted to 16 bits.
  explicit GgufSource(const std::string& location);

  // Returns the header of a local file or a blueprint, if there is either.
  std::optional<Gguf> header_at_hand() const;
  // This also reads the start of a remote file. It returns nothing for a model that has to be
  // converted first. One that is to be quantized has none either, unless the `stored` one is
  // wanted.
  std::optional<Gguf> header(Progress& progress, bool wants_stored = false);
  FetchedModel fetch(Progress& progress);
  // Returns the projector of a model that is converted, or if one `is_needed` that beside a GGUF
  // model.
  std::optional<fs::path> fetch_projector(bool is_needed, Progress& progress);

 private:
  // Makes `resource_` the first part of a GGUF model, unless it is a transformers model.
  void resolve(Progress& progress);
  fs::path download(Progress& progress);
  FetchedModel fetch_unconverted(Progress& progress) const;
  fs::path convert(Progress& progress) const;
  bool needs_quantizer() const;
  OptimizationStep quantize(const FetchedModel& model, Progress& progress) const;
  FetchedModel describe(const fs::path& file, Progress& progress) const;
  fs::path write_random(const std::string& hash, Progress& progress) const;

  Resource resource_;
  // The user asked for the first of these, by llama.cpp's name, and the second is the default.
  Text weight_type_;
  const char* usual_weight_type_ = "q8_0";
  // The importance matrix's text comes from this, if the weights are to be quantized.
  std::optional<ModelSetup> setup_;
  // This is the blueprint's header, of the model that `resource_` names or of the random one.
  std::optional<Gguf> drawn_;
  bool is_random_ = false;
  std::string library_;
  std::optional<Gguf> remote_header_;
};

}  // namespace headroom
