#include "tasks/text_classification/text_classification.h"

#include "base/resource/digest.h"
#include "base/tensor.h"
#include "data/folders.h"
#include "data/labelled_text_dataset.h"
#include "tasks/classification/class_head.h"
#include "tasks/classification/class_scorer.h"
#include "tasks/text_classification/word_piece.h"

namespace headroom {
namespace {

constexpr const char* vocabulary_file = "vocab.txt";
constexpr int64_t usual_length = 128;
// A pair needs [CLS], two of [SEP], and a token of each text.
constexpr int64_t least_length = 5;

enum class Role { ids, mask, segments };

Role role_of(const TensorSpec& input) {
  const std::string name = lower(input.name);
  if (contains(name, "mask")) return Role::mask;
  return contains(name, "type") || contains(name, "segment") ? Role::segments : Role::ids;
}

Texts load_vocabulary(const Parameters& parameters) {
  const Text file = parameters.find<std::string>("vocabulary");
  if (!file)
    throw InputError("there is no {} beside the model; name one in model_wrapper.vocabulary",
                     vocabulary_file);
  return collect(read_text_lines(*file, 64 * mebibyte),
                 [](const std::string& line) { return std::string(trim(line)); });
}

class TextClassifier final : public Pipeline {
 public:
  explicit TextClassifier(Parameters parameters)
      : parameters_(std::move(parameters)),
        tokenizer_(load_vocabulary(parameters_), parameters_.find<bool>("lower_case")),
        vocabulary_hash_(sha256_of_file(parameters_.get<std::string>("vocabulary")).substr(0, 8)),
        start_(tokenizer_.special("[CLS]")),
        separator_(tokenizer_.special("[SEP]")),
        padding_(tokenizer_.special("[PAD]")) {}

  std::vector<Shape> settle_shapes(const std::vector<TensorSpec>& narrowed,
                                   const std::vector<TensorSpec>& /*declared*/,
                                   const LoadedSample* /*timed*/) override {
    roles_.clear();
    std::ranges::transform(narrowed, std::back_inserter(roles_), role_of);
    // Without a mask, the padding would change the answers.
    if (std::ranges::count(roles_, Role::ids) != 1 || std::ranges::count(roles_, Role::mask) != 1) {
      throw InputError("a text classifier takes input_ids and an attention_mask, and this takes {}",
                       join(collect(narrowed, &TensorSpec::name)));
    }
    const Shape known = likely_shape(narrowed[0]).value_or(Shape(2, dynamic_axis));
    const Count asked = parameters_.find<int64_t>("max_tokens");
    if (known.size() != 2 || (known[1] >= 0 && known[1] < least_length))
      throw InputError("the input '{}' is {}, not a batch of tokens", narrowed[0].name,
                       to_string(known));
    length_ = asked.value_or(known[1] >= 0 ? known[1] : usual_length);
    if (narrowed[0].shape && narrowed[0].shape->at(1) >= 0 && known[1] != length_)
      throw InputError("the model takes {} tokens, and max_tokens is {}", known[1], length_);
    return {narrowed.size(), {dynamic_axis, length_}};
  }

  std::string describe_preprocessing() const override {
    return fmt::format("WordPiece (vocabulary {}), {}, padded or cut to {} tokens",
                       vocabulary_hash_, tokenizer_.lowers_case() ? "lower case" : "cased",
                       length_);
  }

  void write_example(Batch batch, const Tensors& inputs) const override { encode(batch, inputs); }

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    head_.emplace(parameters_, outputs, batch);
  }

  Legend legend() const override { return head_.value().legend(); }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    Graph& graph = runner.graph();
    Tensors inputs;
    for (const TensorSpec& input : graph.inputs())
      inputs.push_back(Tensor::allocate(input.name, input.type, {graph.batch(), length_}));
    const int64_t cut_count = encode(batch, inputs);
    // A model also warms up on samples.
    if (batch[0].is_scored) cut_count_ += cut_count;
    runner.clock().lap(preprocess_stage);
    const Tensors outputs = graph.run(std::move(inputs));
    for (int64_t slot = 0; slot < std::ssize(batch) && !outputs.empty(); ++slot)
      responder.respond(slot, head_.value().respond(outputs, slot));
  }

  void annotate(TaskResults& results) const override {
    if (cut_count_ > 0 && results.quality)
      results.quality->method =
          fmt::format("{} texts were cut to model_wrapper.max_tokens", cut_count_);
  }

 private:
  // Fills every slot, and returns how many of the samples had to be cut.
  int64_t encode(Batch batch, const Tensors& inputs) const {
    int64_t cut_count = 0;
    for (int64_t slot = 0; slot < inputs[0].shape[0]; ++slot) {
      const Values& texts = batch[std::min(slot, std::ssize(batch) - 1)].inputs;
      const auto* pair = texts.get_if<std::string>(text_pair_value);
      const bool is_pair = pair != nullptr && !pair->empty();
      std::vector<int64_t> ids = tokenizer_.tokenize(texts.get<std::string>(text_value));
      std::vector<int64_t> second = is_pair ? tokenizer_.tokenize(*pair) : std::vector<int64_t>();
      if (cut_to(static_cast<size_t>(length_) - (is_pair ? 3 : 2), ids, second) &&
          slot < std::ssize(batch))
        ++cut_count;
      ids.insert(ids.begin(), start_);
      ids.push_back(separator_);
      const int64_t first_count = std::ssize(ids);
      append(ids, second);
      if (is_pair) ids.push_back(separator_);
      for (int64_t at = 0; at < length_; ++at) {
        const bool is_token = at < std::ssize(ids);
        const std::array<int64_t, 3> by_role = {is_token ? ids[at] : padding_, is_token ? 1 : 0,
                                                is_token && at >= first_count ? 1 : 0};
        for (size_t i = 0; i < inputs.size(); ++i)
          inputs[i].set(slot * length_ + at,
                        static_cast<double>(by_role.at(static_cast<size_t>(roles_[i]))));
      }
    }
    return cut_count;
  }

  // The longer text of a pair loses its end first, as in transformers.
  static bool cut_to(size_t room, std::vector<int64_t>& first, std::vector<int64_t>& second) {
    if (first.size() + second.size() <= room) return false;
    auto& shorter = first.size() <= second.size() ? first : second;
    auto& longer = &shorter == &first ? second : first;
    shorter.resize(std::min(shorter.size(), room / 2));
    longer.resize(room - shorter.size());
    return true;
  }

  Parameters parameters_;
  WordPiece tokenizer_;
  std::string vocabulary_hash_;
  int64_t start_;
  int64_t separator_;
  int64_t padding_;
  // These are in the order of the graph's inputs.
  std::vector<Role> roles_;
  int64_t length_ = usual_length;
  std::optional<ClassHead> head_;
  int64_t cut_count_ = 0;
};

void find_vocabulary(const FetchedModel& /*model*/, ModelSetup& setup, Progress& progress) {
  Parameters& wrapper = setup.model_wrapper.parameters;
  if (wrapper.has("vocabulary") || !wrapper.has("model_path")) return;
  const Resource model = parse_resource(wrapper.get<std::string>("model_path"));
  if (const auto file = find_beside(model, vocabulary_file, progress))
    wrapper.set("vocabulary", *file);
}

}  // namespace

TaskType text_classification_task() {
  const ParameterSpecs own = {
      {"vocabulary", ValueType::location,
       "A WordPiece vocabulary. By default the vocab.txt beside the model."},
      {"lower_case", ValueType::boolean,
       "Convert the text to lower case. By default this is done if the vocabulary has no capital "
       "letter."},
      {"max_tokens", ValueType::integer,
       "Each text is padded or cut to this length. By default the graph's, or else 128.",
       between(least_length, 65536)}};
  return {
      .name = "text_classification",
      .parameters = own + class_parameters(),
      .feeds_on = labelled_texts,
      .signature = fixed({{{text_value, ValueKind::text}, {text_pair_value, ValueKind::text, true}},
                          {{objects_value, ValueKind::objects}},
                          {ResultKind::classes}}),
      .make_pipeline = pipeline_of<TextClassifier>,
      .make_scorer = make_class_scorer,
      .model = {.adopt_metadata = find_vocabulary,
                .hub_config = HubConfig::beside_exports,
                .companions = {vocabulary_file}}};
}

}  // namespace headroom
