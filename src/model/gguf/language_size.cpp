#include "model/gguf/language_size.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace headroom {
namespace {

constexpr int64_t max_layers = 4096;
constexpr int64_t max_cache_width = 1 << 17;

int64_t padded_cells(int64_t tokens) { return (tokens + 255) / 256 * 256; }

// The 3 of "blk.3.attn_q.weight".
Count block_of(const GgufTensor& tensor) {
  return tensor.name.starts_with("blk.") ? parse_integer(split(tensor.name, '.')[1]) : Count();
}

const GgufTensor* find_tensor(const Gguf& gguf, const char* name) {
  return find_in(gguf.tensors, name, &GgufTensor::name);
}

// Such a key holds one value for all layers, or a list with one for each.
Count count_for_layer(const Gguf& gguf, const std::string& key, size_t layer) {
  const auto found = gguf.metadata.find(key);
  if (found == gguf.metadata.end() || !found->second.is_array()) return gguf.count(key);
  const Json value = layer < found->second.size() ? found->second[layer] : Json();
  return value.is_boolean() ? int64_t{value.get<bool>()} : Gguf{{{key, value}}}.count(key);
}

// Most files leave the pattern to llama.cpp. Where it is not known here, no layer is taken to
// slide, which can only overstate the cache.
bool slides(const Gguf& gguf, const std::string& architecture, size_t layer) {
  const std::string key = architecture + ".attention.sliding_window_pattern";
  if (gguf.metadata.contains(key) && gguf.metadata.at(key).is_array())
    return count_for_layer(gguf, key, layer) != 0;
  const std::map<std::string, int64_t> usual_periods = {
      {"gpt-oss", 2}, {"gemma2", 2}, {"gemma3", 6}, {"cohere2", 4}};
  const auto* usual = find_value(usual_periods, architecture);
  if (usual == nullptr) return false;
  const auto period = static_cast<size_t>(gguf.count(key).value_or(*usual));
  return period == 0 || layer % period < period - 1;
}

// Their state has one size, however long the context is.
std::set<int64_t> recurrent_blocks(const Gguf& gguf) {
  std::set<int64_t> recurrent;
  std::set<int64_t> attending;
  for (const GgufTensor& tensor : gguf.tensors) {
    const Count block = block_of(tensor);
    if (!block) continue;
    for (const char* mark : {".ssm_", ".time_mix_", ".shortconv."}) {
      if (contains(tensor.name, mark)) recurrent.insert(*block);
    }
    if (contains(tensor.name, ".attn_k.")) attending.insert(*block);
  }
  std::erase_if(recurrent, [&](int64_t block) { return attending.contains(block); });
  return recurrent;
}

// The type that holds the most values. The names of files, such as Q4_K_M, stand for mixtures.
std::string main_type(const Gguf& gguf) {
  std::map<std::string_view, int64_t> values;
  for (const GgufTensor& tensor : gguf.tensors) values[tensor.type.name] += tensor.value_count();
  return std::string(
      std::ranges::max_element(values, {}, [](const auto& entry) { return entry.second; })->first);
}

}  // namespace

LanguageSize::LanguageSize(const Gguf& gguf, CacheSettings cache) : cache_(cache) {
  const auto* named = find_value(gguf.metadata, "general.architecture");
  if (named == nullptr || !named->is_string())
    throw InputError("the GGUF file names no architecture");
  named->get_to(facts_.architecture);
  const std::string prefix = facts_.architecture + ".";
  facts_.layer_count = gguf.count(prefix + "block_count");
  const auto* causal = find_value(gguf.metadata, prefix + "attention.causal");
  if (!facts_.layer_count || find_tensor(gguf, "token_embd.weight") == nullptr ||
      (causal != nullptr && *causal == false)) {
    throw InputError("the GGUF file is of a {} model, and not of one that generates text",
                     facts_.architecture);
  }
  // Blocks that predict further tokens are in the file, and plain generation leaves them alone.
  *facts_.layer_count -= gguf.count(prefix + "nextn_predict_layers").value_or(0);
  if (facts_.layer_count < 1 || facts_.layer_count > max_layers)
    throw InputError("the GGUF file has {} layers", *facts_.layer_count);
  layers_.resize(*facts_.layer_count);
  facts_.file_count = std::max<int64_t>(1, gguf.count("split.count").value_or(1));
  facts_.quantization = main_type(gguf);
  facts_.kv_cache_type = cache_.type.name;
  if (const Count trained = gguf.count(prefix + "context_length"); trained > 0)
    facts_.trained_context_tokens = trained;
  if (const Count experts = gguf.count(prefix + "expert_count"); experts > 0) {
    facts_.expert_count = experts;
    facts_.active_expert_count = gguf.count(prefix + "expert_used_count");
    if (facts_.active_expert_count < 1 || facts_.active_expert_count > experts)
      throw InputError("the GGUF file does not say how many of its {} experts run", *experts);
  }
  add_tensors(gguf);
  add_caches(gguf);
}

void LanguageSize::add_tensors(const Gguf& gguf) {
  // Without a matrix of its own, the output layer multiplies by the whole embedding table.
  const bool is_tied = find_tensor(gguf, "output.weight") == nullptr;
  facts_.active_parameter_count = 0;
  for (const GgufTensor& tensor : gguf.tensors) {
    parameter_count_ += tensor.value_count();
    facts_.weight_bytes += tensor.bytes();
    const Count block = block_of(tensor);
    if (block && (*block < 0 || *block >= std::ssize(layers_))) continue;
    const bool is_lookup = !block && tensor.name.ends_with("_embd.weight") &&
                           !(is_tied && tensor.name == "token_embd.weight");
    if (!is_lookup) (block ? layers_[*block].weight_bytes : output_bytes_) += tensor.bytes();

    int64_t active = is_lookup ? tensor.shape[0] : tensor.value_count();
    if (facts_.expert_count && contains(tensor.name, "_exps."))
      active = active / *facts_.expert_count * facts_.active_expert_count.value();
    *facts_.active_parameter_count += active;
    facts_.active_bytes += tensor.type.bytes_of(active);
  }
}

void LanguageSize::add_caches(const Gguf& gguf) {
  const std::string attention = facts_.architecture + ".attention.";
  const Count window = gguf.count(attention + "sliding_window");
  const int64_t width = gguf.count(facts_.architecture + ".embedding_length").value_or(0);
  const std::set<int64_t> recurrent = recurrent_blocks(gguf);
  Texts kept = {attention + "key_length"};
  // In latent attention the values are a part of the keys.
  if (!gguf.metadata.contains(attention + "key_length_mla"))
    kept.push_back(attention + "value_length");
  for (size_t index = 0; index < layers_.size(); ++index) {
    const int64_t heads = count_for_layer(gguf, attention + "head_count", index).value_or(0);
    if (heads == 0 || recurrent.contains(static_cast<int64_t>(index))) continue;
    Layer& layer = layers_[index];
    layer.slides = window > 0 && slides(gguf, facts_.architecture, index);
    if (layer.slides) facts_.sliding_window_tokens = window;
    const int64_t kept_heads =
        count_for_layer(gguf, attention + "head_count_kv", index).value_or(heads);
    for (const std::string& key : kept) {
      const Count own = layer.slides ? gguf.count(key + "_swa") : Count();
      const int64_t values = kept_heads * own.value_or(gguf.count(key).value_or(width / heads));
      if (values > max_cache_width) throw InputError("the GGUF file's heads are impossibly wide");
      layer.cache_bytes_per_token += cache_.type.bytes_of(values);
    }
  }
}

int64_t LanguageSize::cache_bytes(const Layer& layer, int64_t context) const {
  if (layer.slides)
    context = std::min(context, facts_.sliding_window_tokens.value() + cache_.micro_batch);
  return layer.cache_bytes_per_token * padded_cells(context);
}

LanguageModel LanguageSize::describe(int64_t context) const {
  LanguageModel model = facts_;
  model.context_tokens = context;
  model.kv_cache_bytes = whole(context).cache_bytes;
  return model;
}

Footprint LanguageSize::whole(int64_t context) const {
  return {facts_.weight_bytes, on_gpu(context, {}).cache_bytes};
}

Footprint LanguageSize::on_gpu(int64_t context, Count gpu_layers) const {
  if (gpu_layers == 0) return {};
  Footprint footprint{output_bytes_};
  const int64_t blocks = std::min(gpu_layers.value_or(INT64_MAX) - 1, std::ssize(layers_));
  for (auto layer = layers_.end() - blocks; layer != layers_.end(); ++layer) {
    footprint.weight_bytes += layer->weight_bytes;
    footprint.cache_bytes += cache_bytes(*layer, context);
  }
  return footprint;
}

double LanguageSize::bytes_per_token(int64_t earlier_tokens) const {
  int64_t bytes = facts_.active_bytes;
  for (const Layer& layer : layers_) {
    const int64_t reach = layer.slides ? facts_.sliding_window_tokens.value() : INT64_MAX;
    bytes += layer.cache_bytes_per_token * std::min(earlier_tokens, reach);
  }
  return static_cast<double>(bytes);
}

}  // namespace headroom
