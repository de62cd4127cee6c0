#include "tasks/text_encoder/text_pipeline.h"

#include "base/resource/digest.h"
#include "data/labelled_text_dataset.h"
#include "runtime/sequence_lengths.h"
#include "tasks/text_encoder/text_files.h"

namespace headroom {
namespace {

Tokenizer open_tokenizer(const Parameters& parameters) {
  const Text file = parameters.find<std::string>("tokenizer");
  if (!file)
    throw InputError(
        "there is no tokenizer.json or vocab.txt beside the model; name one in "
        "model_wrapper.tokenizer");
  return Tokenizer(*file, parameters.find<std::string>("tokenizer_config").value_or(""),
                   parameters.find<bool>("lower_case") == true);
}

// Returns a few digits that change with all that decides the tokens.
std::string hash_tokenizer(const Parameters& parameters) {
  std::string all = parameters.find<bool>("lower_case") == true ? "lower" : "";
  for (const char* name : {"tokenizer", "tokenizer_config"}) {
    if (const Text file = parameters.find<std::string>(name)) all += sha256_of_file(*file);
  }
  return sha256(all).substr(0, 8);
}

int64_t row_length(const TokenRow& row) { return std::ssize(row.encoding.tokens); }

std::vector<TokenRow*> all_rows(std::vector<TokenRows>& samples) {
  std::vector<TokenRow*> rows;
  for (TokenRows& own : samples) append(rows, collect(own, [](TokenRow& row) { return &row; }));
  return rows;
}

}  // namespace

TextPipeline::TextPipeline(Parameters parameters)
    : parameters_(std::move(parameters)),
      tokenizer_(open_tokenizer(parameters_)),
      tokenizer_hash_(hash_tokenizer(parameters_)),
      padding_id_(tokenizer_.padding_id()),
      max_tokens_(parameters_.find<int64_t>("max_tokens").value_or(usual_max_tokens)) {}

std::vector<Shape> TextPipeline::settle_shapes(const std::vector<TensorSpec>& narrowed,
                                               const std::vector<TensorSpec>& /*declared*/,
                                               const LoadedSample* /*timed*/) {
  roles_ = collect(narrowed, [](const TensorSpec& input) {
    const std::string name = lower(input.name);
    if (contains(name, "mask")) return Role::mask;
    return contains(name, "type") || contains(name, "segment") ? Role::types : Role::ids;
  });
  // Without a mask, the padding would change the answers.
  if (std::ranges::count(roles_, Role::ids) != 1 || std::ranges::count(roles_, Role::mask) != 1) {
    throw InputError(
        "a model of texts takes input_ids, an attention_mask and perhaps token_type_ids, and this "
        "takes {}",
        join(collect(narrowed, &TensorSpec::name)));
  }
  fixed_length_.reset();
  for (const TensorSpec& input : narrowed) {
    const Shape& shape = input.shape.value();
    if (shape.size() != 2 || (shape[1] >= 0 && shape[1] < least_max_tokens))
      throw InputError("the input '{}' is {}, not a batch of {} tokens or more", input.name,
                       to_string(shape), least_max_tokens);
    if (shape[1] >= 0) fixed_length_ = shape[1];
  }
  return {narrowed.size(), {dynamic_axis, fixed_length_.value_or(dynamic_axis)}};
}

int64_t TextPipeline::length_of(const LoadedSample& sample) const {
  return std::ranges::max(collect(rows_of(sample.inputs), row_length));
}

std::string TextPipeline::describe_preprocessing() const {
  return fmt::format("{} (tokenizer {}), at most {} tokens at once{}", tokenizer_.describe(),
                     tokenizer_hash_, limit(),
                     fixed_length_ ? fmt::format(", padded to {}", *fixed_length_) : "");
}

std::optional<std::string_view> TextPipeline::pair_in(const Values& inputs) {
  const auto* pair = inputs.get_if<std::string>(text_pair_value);
  if (pair == nullptr || pair->empty()) return {};
  return *pair;
}

std::optional<size_t> TextPipeline::find_output(std::span<const Tensor> outputs,
                                                size_t rank) const {
  const Text wanted = parameters_.find<std::string>("output_name");
  const auto found = std::ranges::find_if(outputs, [&](const Tensor& output) {
    return output.shape.size() == rank && is_floating(output.type) &&
           wanted.value_or(output.name) == output.name;
  });
  if (found == outputs.end()) return {};
  return found - outputs.begin();
}

// The last row also fills the slots that are left.
void TextPipeline::write_rows(std::span<TokenRow* const> rows, const Tensors& inputs) const {
  const int64_t length = inputs[0].shape[1];
  for (int64_t slot = 0; slot < inputs[0].shape[0]; ++slot) {
    const std::vector<Token>& tokens = rows[std::min(slot, std::ssize(rows) - 1)]->encoding.tokens;
    for (int64_t at = 0; at < length; ++at) {
      const bool is_token = at < std::ssize(tokens);
      const std::array<int64_t, 3> by_role = {is_token ? tokens[at].id : padding_id_,
                                              is_token ? 1 : 0, is_token ? tokens[at].type : 0};
      for (size_t i = 0; i < inputs.size(); ++i)
        inputs[i].set(slot * length + at,
                      static_cast<double>(by_role.at(static_cast<size_t>(roles_[i]))));
    }
  }
}

void TextPipeline::write_example(Batch batch, const Tensors& inputs) const {
  auto samples = collect(batch, [&](const LoadedSample& one) { return rows_of(one.inputs); });
  write_rows(all_rows(samples), inputs);
}

void TextPipeline::run_rows(std::span<TokenRow* const> rows, Runner& runner) const {
  Graph& graph = runner.graph();
  int64_t length = 1;
  for (const TokenRow* row : rows) length = std::max(length, row_length(*row));
  // A check of fidelity sets a CPU's outputs beside a GPU's, so they must be padded alike.
  if (runner.stream().device().is_cuda() || any_of(runner.observers(), &GraphObserver::needs_host))
    length = padded_length(length, graph.batch(), max_tokens_);
  Tensors inputs = collect(graph.inputs(), [&](const TensorSpec& input) {
    return Tensor::allocate(input.name, input.type,
                            {graph.batch(), fixed_length_.value_or(length)});
  });
  write_rows(rows, inputs);
  runner.clock().lap(preprocess_stage);
  const Tensors outputs = as_floats(graph.run(std::move(inputs)));
  for (int64_t slot = 0; slot < std::ssize(rows); ++slot) {
    rows[slot]->outputs = outputs;
    rows[slot]->slot = slot;
  }
}

void TextPipeline::submit(Batch batch, Runner& runner, Responder& responder) {
  auto samples = collect(batch, [&](const LoadedSample& one) { return rows_of(one.inputs); });
  const std::vector<TokenRow*> rows = all_rows(samples);
  const auto size = static_cast<size_t>(runner.graph().batch());
  for (size_t first = 0; first < rows.size(); first += size)
    run_rows(std::span(rows).subspan(first, std::min(size, rows.size() - first)), runner);
  for (size_t i = 0; i < batch.size() && !samples[i][0].outputs.empty(); ++i) {
    const double token_count = sum_of(samples[i], row_length);
    const auto cut_count =
        sum_of<int64_t>(samples[i], [](const TokenRow& row) { return row.encoding.cut_count; });
    Response response = respond(batch[i].inputs, std::move(samples[i]));
    response.amount = token_count;
    if (cut_count > 0) {
      response.finish = [finish = std::move(response.finish), cut_count, most = limit()] {
        Values outputs = finish();
        outputs[cut_value] = fmt::format("it was cut to {} tokens, and lost {}", most, cut_count);
        return outputs;
      };
    }
    responder.respond(i, std::move(response));
  }
}

Signature text_signature(bool takes_pairs, std::vector<ValueSpec> outputs, ResultKind kind) {
  Signature signature{{{text_value, ValueKind::text}}, std::move(outputs), {kind}};
  if (takes_pairs) signature.inputs.push_back({text_pair_value, ValueKind::text, true});
  signature.outputs.push_back({cut_value, ValueKind::text, true});
  signature.takes_sequences = true;
  return signature;
}

}  // namespace headroom
