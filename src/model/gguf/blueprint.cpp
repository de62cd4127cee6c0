#include "model/gguf/blueprint.h"

#include "base/text.h"

namespace headroom {
namespace {

constexpr const char* gpt_oss = "gpt-oss";

struct Dimension {
  int64_t Blueprint::* field;
  int64_t most;
  enum { all, optional, only_gpt_oss } needed_by = all;
};

const std::map<std::string, Dimension>& dimensions() {
  using B = Blueprint;
  static const std::map<std::string, Dimension> all = {
      {"layers", {&B::layers, 512}},
      {"width", {&B::width, 1 << 16}},
      {"heads", {&B::heads, 256}},
      {"kv_heads", {&B::kv_heads, 256}},
      {"head_width", {&B::head_width, 1024}},
      {"inner_width", {&B::inner_width, 1 << 17}},
      {"vocabulary", {&B::vocabulary, 1 << 20}},
      {"context", {&B::context, 1 << 24}},
      {"experts", {&B::experts, 512, Dimension::only_gpt_oss}},
      {"active_experts", {&B::active_experts, 512, Dimension::only_gpt_oss}},
      {"window", {&B::window, 1 << 24, Dimension::only_gpt_oss}},
      {"tied", {&B::tied, 1, Dimension::optional}},
      {"parts", {&B::parts, 8, Dimension::optional}}};
  return all;
}

void check(const Blueprint& model) {
  const bool is_gpt_oss = model.family == gpt_oss;
  if (!is_gpt_oss && model.family != "llama")
    throw InputError("a language model's architecture is llama or gpt-oss, not '{}'", model.family);
  for (const auto& [name, dimension] : dimensions()) {
    if (dimension.needed_by == Dimension::optional) continue;
    const bool is_needed = dimension.needed_by == Dimension::all || is_gpt_oss;
    if (is_needed != (model.*dimension.field > 0))
      throw InputError("a blueprint of {} {} {}", model.family, is_needed ? "needs" : "has no",
                       name);
  }
  if (model.width % 32 != 0 || model.inner_width % 32 != 0 || model.head_width % 32 != 0)
    throw InputError("a blueprint's widths must be multiples of 32");
  if (model.heads % model.kv_heads != 0)
    throw InputError("a blueprint's heads must be a multiple of its kv_heads");
  if (model.active_experts > model.experts || model.parts == 0 || (is_gpt_oss && model.tied != 0))
    throw InputError(
        "the blueprint's active_experts, parts or tied is impossible for its architecture");
}

std::vector<GgufTensor> block_tensors(const Blueprint& model, const GgmlType& type) {
  const GgmlType& exact = ggml_type_named("f32");
  const bool is_gpt_oss = model.family == gpt_oss;
  std::vector<GgufTensor> tensors = {{"attn_norm.weight", {model.width}, exact}};
  const auto add_linear = [&](const std::string& name, std::vector<int64_t> shape,
                              const GgmlType& own) {
    tensors.push_back({name + ".weight", shape, own});
    if (is_gpt_oss) tensors.push_back({name + ".bias", {shape.begin() + 1, shape.end()}, exact});
  };
  add_linear("attn_q", {model.width, model.heads * model.head_width}, type);
  add_linear("attn_k", {model.width, model.kv_heads * model.head_width}, type);
  add_linear("attn_v", {model.width, model.kv_heads * model.head_width}, type);
  add_linear("attn_output", {model.heads * model.head_width, model.width}, type);
  if (!is_gpt_oss) {
    tensors.push_back({"ffn_norm.weight", {model.width}, exact});
    add_linear("ffn_gate", {model.width, model.inner_width}, type);
    add_linear("ffn_up", {model.width, model.inner_width}, type);
    add_linear("ffn_down", {model.inner_width, model.width}, type);
    return tensors;
  }
  tensors.push_back({"attn_sinks.weight", {model.heads}, exact});
  tensors.push_back({"post_attention_norm.weight", {model.width}, exact});
  add_linear("ffn_gate_inp", {model.width, model.experts}, exact);
  const GgmlType& narrow = ggml_type_named("mxfp4");
  add_linear("ffn_gate_exps", {model.width, model.inner_width, model.experts}, narrow);
  add_linear("ffn_up_exps", {model.width, model.inner_width, model.experts}, narrow);
  add_linear("ffn_down_exps", {model.inner_width, model.width, model.experts}, narrow);
  return tensors;
}

std::map<std::string, Json> metadata_of(const Blueprint& model) {
  Json own = {{"block_count", model.layers},
              {"context_length", model.context},
              {"embedding_length", model.width},
              {"feed_forward_length", model.inner_width},
              {"vocab_size", model.vocabulary},
              {"attention.head_count", model.heads},
              {"attention.head_count_kv", model.kv_heads},
              {"attention.key_length", model.head_width},
              {"attention.value_length", model.head_width},
              {"attention.layer_norm_rms_epsilon", 1e-5}};
  if (model.family == gpt_oss) {
    own.update({{"expert_count", model.experts},
                {"expert_used_count", model.active_experts},
                {"expert_feed_forward_length", model.inner_width},
                {"attention.sliding_window", model.window},
                {"rope.freq_base", 150000.0},
                {"rope.scaling.type", "yarn"},
                {"rope.scaling.factor", 32.0},
                {"rope.scaling.original_context_length", 4096}});
  }
  std::map<std::string, Json> metadata = {{"general.architecture", model.family}};
  for (const auto& [key, value] : own.items()) metadata[model.family + "." + key] = value;
  if (model.parts > 1) metadata["split.count"] = model.parts;
  return metadata;
}

}  // namespace

Blueprint read_blueprint(const std::string& family, const Json& values) {
  Blueprint model{family};
  for (const auto& [name, text] : values.items()) {
    const auto* found = find_value(dimensions(), name);
    if (found == nullptr) {
      Texts names;
      for (const auto& known : dimensions()) names.push_back(known.first);
      throw InputError("a blueprint has no '{}'; it has {}", name, join(names));
    }
    const auto value = parse_integer(text.get<std::string>());
    if (!value || *value < 0 || *value > found->most)
      throw InputError("a blueprint's {} is a whole number up to {}", name, found->most);
    model.*found->field = *value;
  }
  check(model);
  return model;
}

Blueprint shrunken(Blueprint blueprint) {
  blueprint.layers = 2;
  blueprint.width = 128;
  blueprint.heads = 4;
  blueprint.kv_heads = 2;
  blueprint.head_width = 64;
  blueprint.inner_width = 192;
  blueprint.vocabulary = 1024;
  blueprint.experts = std::min(blueprint.experts, 4 * blueprint.active_experts);
  return blueprint;
}

Gguf header_of_blueprint(const Blueprint& blueprint, const GgmlType& type) {
  Gguf gguf{metadata_of(blueprint)};
  gguf.tensors = {{"token_embd.weight", {blueprint.width, blueprint.vocabulary}, type},
                  {"output_norm.weight", {blueprint.width}, ggml_type_named("f32")}};
  if (blueprint.tied == 0) gguf.tensors.push_back({"output.weight", gguf.tensors[0].shape, type});
  for (int64_t layer = 0; layer < blueprint.layers; ++layer) {
    for (GgufTensor& tensor : block_tensors(blueprint, type)) {
      tensor.name = fmt::format("blk.{}.{}", layer, tensor.name);
      gguf.tensors.push_back(std::move(tensor));
    }
  }
  for (const GgufTensor& tensor : gguf.tensors) gguf.file_bytes += tensor.bytes();
  return gguf;
}

}  // namespace headroom
