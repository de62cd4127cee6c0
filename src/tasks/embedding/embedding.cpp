#include "tasks/embedding/embedding.h"

#include <cmath>
#include <numeric>

#include "base/unicode.h"
#include "data/labelled_text_dataset.h"
#include "tasks/text_encoder/rank_scorer.h"
#include "tasks/text_encoder/text_files.h"
#include "tasks/text_encoder/text_pipeline.h"

namespace headroom {
namespace {

using Vector = std::vector<double>;

// These are in the order in which sentence-transformers joins them, each with its older key.
constexpr std::array<std::array<const char*, 2>, 6> poolings = {
    {{"cls", "pooling_mode_cls_token"},
     {"max", "pooling_mode_max_tokens"},
     {"mean", "pooling_mode_mean_tokens"},
     {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
     {"weightedmean", "pooling_mode_weightedmean_tokens"},
     {"lasttoken", "pooling_mode_lasttoken"}}};

Texts pooling_names() {
  return collect(poolings, [](const auto& names) { return std::string(names[0]); });
}

// Returns how much the token at this position counts among `count`.
double pooling_weight(const std::string& pooling, double position, double count) {
  if (pooling == "mean") return 1 / count;
  if (pooling == "cls") return position == 0 ? 1 : 0;
  if (pooling == "lasttoken") return position == count - 1 ? 1 : 0;
  return pooling == "weightedmean" ? 2 * (position + 1) / (count * (count + 1))
                                   : 1 / std::sqrt(count);
}

Vector pool(const std::string& pooling, const float* tokens, int64_t count, int64_t width) {
  Vector pooled(width);
  for (int64_t at = 0; at < count; ++at, tokens += width) {
    if (pooling == "max") {
      for (int64_t i = 0; i < width; ++i)
        pooled[i] = at == 0 ? tokens[i] : std::max<double>(tokens[i], pooled[i]);
    } else if (const double weight =
                   pooling_weight(pooling, static_cast<double>(at), static_cast<double>(count));
               weight > 0) {
      for (int64_t i = 0; i < width; ++i) pooled[i] += weight * tokens[i];
    }
  }
  return pooled;
}

double dot_product(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Vector unit_vector(Vector vector) {
  const double length = std::max(std::sqrt(dot_product(vector, vector)), 1e-12);
  for (double& value : vector) value /= length;
  return vector;
}

Tensor vector_tensor(const char* name, const Vector& values) {
  Tensor tensor = Tensor::allocate(name, DataType::float32, {std::ssize(values)});
  std::ranges::copy(values, reinterpret_cast<float*>(tensor.data));
  return tensor;
}

class Embedder final : public TextPipeline {
 public:
  using TextPipeline::TextPipeline;

  // An export by sentence-transformers has all of the model's modules in its graph.
  void check(std::span<const Tensor> outputs, int64_t batch) override {
    auto found = find_output(outputs, 3);
    const size_t whole = index_in(outputs, "sentence_embedding", &Tensor::name);
    if (whole < outputs.size() && !parameters().has("output_name")) found = whole;
    if (!found) found = find_output(outputs, 2);
    if (!found || outputs[*found].shape.size() < 2 || outputs[*found].shape[0] != batch)
      throw InputError("the model gives no vector for each token or text of a batch of {}: {}",
                       batch, describe_tensors(outputs));
    output_ = *found;
    if (outputs[output_].shape.size() == 3 && parameters().find<bool>("needs_whole_graph") == true)
      throw InputError(
          "the model has layers after its pooling, which this graph lacks; export all of its "
          "modules to ONNX, with the output sentence_embedding");
  }

  Legend legend() const override { return {.kind = ResultKind::embeddings}; }

  std::string describe_preprocessing() const override {
    return TextPipeline::describe_preprocessing() +
           (prompt_.empty() ? "" : fmt::format(", after '{}'", prompt_));
  }

 private:
  TokenRows rows_of(const Values& inputs) const override {
    const auto row_of = [&](std::string_view text) {
      return TokenRow{tokenizer().encode(prompt_ + std::string(text), {}, limit())};
    };
    TokenRows rows = {row_of(inputs.get<std::string>(text_value))};
    if (const auto* pair = inputs.get_if<std::string>(text_pair_value))
      rows.push_back(row_of(*pair));
    return rows;
  }

  Vector embed(const TokenRow& row) const {
    const Tensor& output = row.outputs.at(output_);
    const int64_t width = output.shape.back();
    const float* values = floats_of(output) + row.slot * (output.size() / output.shape[0]);
    Vector embedding;
    if (output.shape.size() == 2) embedding.assign(values, values + width);
    for (size_t i = 0; output.shape.size() == 3 && i < poolings_.size(); ++i)
      append(embedding, pool(poolings_[i], values,
                             std::min(std::ssize(row.encoding.tokens), output.shape[1]), width));
    return normalizes_ ? unit_vector(embedding) : embedding;
  }

  Response respond(const Values& /*inputs*/, TokenRows rows) const override {
    return {[this, rows = std::move(rows)] {
      const Vector first = embed(rows[0]);
      Values outputs(features_value, vector_tensor(features_value, first));
      if (rows.size() == 1) return outputs;
      const double cosine = dot_product(unit_vector(first), unit_vector(embed(rows[1])));
      outputs[similarity_value] = vector_tensor(similarity_value, {cosine});
      return outputs;
    }};
  }

  std::string prompt_ = parameters().find<std::string>("prompt").value_or("");
  Texts poolings_ = parameters().find<Texts>("pooling").value_or(Texts{"mean"});
  bool normalizes_ = parameters().find<bool>("normalize") == true;
  size_t output_ = 0;
};

std::optional<Recognition> recognize_embedder(const ModelFolder& folder) {
  if (!folder.is_described() || !has_tokenizer(folder)) return {};
  const bool pools = any_of(folder.json("modules.json"), [](const Json& module) {
    return module.is_object() && module.value("type", "").ends_with(".Pooling");
  });
  if (!pools && folder.pipeline_tag() != "sentence-similarity" &&
      (folder.pipeline_tag() != "feature-extraction" || !folder.architecture().ends_with("Model")))
    return {};
  return Recognition{"TextEmbedder", "an embedder of texts"};
}

Texts poolings_in(const Json& config) {
  const Json named = config.value("pooling_mode", Json());
  Texts names = named.is_null()    ? Texts()
                : named.is_array() ? named.get<Texts>()
                                   : Texts{named.get<std::string>()};
  for (const auto& [name, key] : poolings) {
    if (named.is_null() && config.value(key, false)) names.emplace_back(name);
  }
  if (names.empty() ||
      !all_of(names, [](const std::string& name) { return contains(pooling_names(), name); }))
    throw InputError(
        "the model's files name no pooling that Headroom knows; set model_wrapper.pooling");
  return names;
}

void adopt_modules(const ModelFolder& folder, Parameters& wrapper) {
  if (!folder.is_described()) return;
  const std::string architecture = folder.architecture();
  if (is_folder(folder.model()) && !folder.has("modules.json") &&
      (contains(architecture, "For") || contains(architecture, "Head")))
    throw InputError(
        "{} ends in a head, and not in vectors; save its encoder alone, as AutoModel loads it",
        architecture);
  const Json own = folder.json("config_sentence_transformers.json");
  if (const Json name = own.value("default_prompt_name", Json()); name.is_string())
    set_if_open(wrapper, "prompt",
                own.at("prompts").at(name.get<std::string>()).get<std::string>());
  const Json encoder = folder.json("sentence_bert_config.json");
  if (const Json most = encoder.value("max_seq_length", Json());
      most.is_number_integer() && most >= least_max_tokens)
    set_if_open(wrapper, "max_tokens", most);
  if (encoder.value("do_lower_case", false)) set_if_open(wrapper, "lower_case", true);
  for (const Json& module : folder.json("modules.json")) {
    const auto type = module.at("type").get<std::string>();
    if (type.ends_with(".Normalize")) {
      set_if_open(wrapper, "normalize", true);
    } else if (type.ends_with(".Pooling")) {
      const Json config = folder.json(module.at("path").get<std::string>() + "/config.json");
      if (!wrapper.has("pooling")) wrapper.set("pooling", poolings_in(config));
      if (!config.value("include_prompt", true) &&
          !wrapper.find<std::string>("prompt").value_or("").empty())
        throw InputError(
            "the model leaves its prompt out of its pooling, which Headroom cannot do");
    } else if (!type.ends_with(".Transformer")) {
      set_if_open(wrapper, "needs_whole_graph", true);
    }
  }
}

}  // namespace

TaskType embedding_task() {
  using enum ValueType;
  const ParameterSpecs own = {
      {"pooling", list_of(text),
       "How the tokens' vectors become one. By default as modules.json says, or else their mean.",
       one_of(pooling_names())},
      {"normalize", boolean,
       "Scale each embedding to the length 1. By default as modules.json says."},
      {"prompt", text, "This is put before each text, as E5 wants 'query: '."},
      {"needs_whole_graph", boolean,
       "Refuse a graph that ends before the pooling. By default so if modules.json lists layers "
       "after that."},
      {"output_name", text, "The output with the vectors. By default the first that fits."}};
  TaskType task{
      .name = "embedding",
      .parameters = tokenizer_parameters() + own,
      .feeds_on = labelled_texts,
      .signature = fixed(text_signature(
          true, {{features_value, ValueKind::tensor}, {similarity_value, ValueKind::tensor, true}},
          ResultKind::embeddings)),
      .make_pipeline = pipeline_of<Embedder>,
      .make_scorer =
          [](ScorerSetup setup) { return make_rank_scorer(std::move(setup), "embedding"); },
      .model = text_model_hooks(recognize_embedder, adopt_modules)};
  append(task.model.companions, words("modules.json sentence_bert_config.json "
                                      "config_sentence_transformers.json 1_Pooling/config.json"));
  return task;
}

}  // namespace headroom
