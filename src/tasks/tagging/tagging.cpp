#include "tasks/tagging/tagging.h"

#include <cmath>

#include "data/labelled_text_dataset.h"
#include "tasks/class_names.h"
#include "tasks/tagging/entity_scorer.h"
#include "tasks/tagging/tags.h"
#include "tasks/text_encoder/text_files.h"
#include "tasks/text_encoder/text_pipeline.h"

namespace headroom {
namespace {

// This is a token, or a word, with the probability of each tag.
struct TaggedToken {
  Token token;
  std::vector<double> chances;

  size_t tag() const { return std::ranges::max_element(chances) - chances.begin(); }
  double score() const { return chances[tag()]; }
};

std::vector<double> softmax_of(std::span<const float> logits) {
  const double most = std::ranges::max(logits);
  std::vector<double> chances =
      collect(logits, [&](float logit) { return std::exp(logit - most); });
  const double total = sum_of(chances);
  for (double& chance : chances) chance /= total;
  return chances;
}

// Joins the tokens of each word, as the aggregation_strategy of transformers' pipeline does.
std::vector<TaggedToken> join_words(std::vector<TaggedToken> tokens,
                                    const std::string& aggregation) {
  std::vector<TaggedToken> words;
  double count = 0;
  for (TaggedToken& next : tokens) {
    if (aggregation == "simple" || words.empty() || words.back().token.word != next.token.word) {
      words.push_back(std::move(next));
      count = 1;
      continue;
    }
    TaggedToken& word = words.back();
    word.token.end = next.token.end;
    ++count;
    if (aggregation == "max" && next.score() > word.score()) word.chances = next.chances;
    for (size_t i = 0; aggregation == "average" && i < word.chances.size(); ++i)
      word.chances[i] += (next.chances[i] - word.chances[i]) / count;
  }
  return words;
}

// Returns the first byte of each character, and then the text's end.
std::vector<size_t> character_starts(const std::string& text) {
  std::vector<size_t> starts;
  for (size_t at = 0; at <= text.size(); ++at) {
    if ((text[at] & 0xC0) != 0x80) starts.push_back(at);
  }
  return starts;
}

class Tagger final : public TextPipeline {
 public:
  using TextPipeline::TextPipeline;

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    const auto found = find_output(outputs, 3);
    if (!found || outputs[*found].shape[0] != batch || outputs[*found].shape[2] < 2)
      throw InputError("the model gives no scores for each token of a batch of {}: {}", batch,
                       describe_tensors(outputs));
    output_ = *found;
    const int64_t count = outputs[output_].shape[2];
    tags_ = given_class_names(parameters());
    if (tags_.empty() && parameters().find<bool>("random_weights") != true)
      throw InputError(
          "the model's files do not name its {} tags; give them in model_wrapper.class_names",
          count);
    if (!tags_.empty() && std::ssize(tags_) != count)
      throw InputError("the model has {} tags, and {} are named", count, tags_.size());
    tags_.resize(count, "O");
    types_.clear();
    for (const std::string& tag : tags_) {
      const std::string type(entity_type(tag));
      if (!type.empty() && !contains(types_, type)) types_.push_back(type);
    }
  }

  Legend legend() const override {
    return {.kind = ResultKind::spans, .class_names = types_, .class_count = std::ssize(types_)};
  }

 private:
  // A long text is read in windows, of which each shares this many tokens with the next.
  int64_t room() const { return std::max<int64_t>(1, limit() - frame_size_); }
  int64_t overlap() const { return room() / 4; }

  TokenRows rows_of(const Values& inputs) const override {
    const std::vector<Token> tokens = tokenizer().tokenize(inputs.get<std::string>(text_value));
    TokenRows rows;
    for (int64_t first = 0;; first += room() - overlap()) {
      const int64_t count = std::min(room(), std::ssize(tokens) - first);
      rows.push_back({{tokenizer().frame(std::span(tokens).subspan(first, count))}});
      if (first + count == std::ssize(tokens)) return rows;
    }
  }

  // A token that two windows share takes its tag from the one in which it is further from the edge.
  std::vector<TaggedToken> tokens_in(const TokenRows& rows) const {
    std::vector<TaggedToken> tagged;
    for (const TokenRow& row : rows) {
      const Tensor& output = row.outputs.at(output_);
      const std::vector<Token>& tokens = row.encoding.tokens;
      if (output.shape[1] < std::ssize(tokens))
        throw InputError("the model gives {} for {} tokens", to_string(output.shape),
                         tokens.size());
      const int64_t first = &row == rows.data() ? 0 : overlap() / 2;
      const int64_t end = &row == &rows.back() ? room() : room() - overlap() + overlap() / 2;
      const float* logits = floats_of(output) + row.slot * output.shape[1] * output.shape[2];
      int64_t position = 0;
      for (size_t at = 0; at < tokens.size(); ++at) {
        if (tokens[at].word == Token::no_word) continue;
        if (position >= first && position < end)
          tagged.push_back({tokens[at], softmax_of({logits + at * tags_.size(), tags_.size()})});
        ++position;
      }
    }
    if (any_of(tagged, [](const TaggedToken& one) { return std::isnan(one.chances[0]); }))
      throw NonFiniteOutput();
    return tagged;
  }

  Objects entities_in(const std::string& text, const TokenRows& rows) const {
    const std::vector<TaggedToken> words = join_words(tokens_in(rows), aggregation_);
    const std::vector<size_t> starts = character_starts(text);
    const auto tags = collect(
        words, [&](const TaggedToken& word) { return std::string_view(tags_[word.tag()]); });
    return collect(group_tags(tags), [&](const TagRun& run) {
      const auto own = std::span(words).subspan(run.first, run.end - run.first);
      TextSpan span{own.front().token.start, own.back().token.end};
      // Some tokenizers count the space before a word as a part of it.
      while (span.start + 1 < span.end && text[starts[span.start]] == ' ') ++span.start;
      span.text = text.substr(starts[span.start], starts[span.end] - starts[span.start]);
      return Object{.label = index_in(types_, run.type),
                    .score = sum_of(own, &TaggedToken::score) / static_cast<double>(own.size()),
                    .span = span};
    });
  }

  Tensor token_table(const TokenRows& rows) const {
    const std::vector<TaggedToken> tokens = tokens_in(rows);
    Tensor table = Tensor::allocate(evaluated_value, DataType::int32, {std::ssize(tokens), 3});
    int64_t at = 0;
    for (const TaggedToken& one : tokens) {
      for (const int32_t value : {one.token.start, one.token.end, static_cast<int32_t>(one.tag())})
        table.set(at++, value);
    }
    return table;
  }

  Response respond(const Values& inputs, TokenRows rows) const override {
    const auto shared = std::make_shared<const TokenRows>(std::move(rows));
    return {[this, shared, text = inputs.get<std::string>(text_value)] {
              return Values(objects_value, entities_in(text, *shared));
            },
            [this, shared] { return token_table(*shared); }};
  }

  int64_t frame_size_ = std::ssize(tokenizer().frame({}));
  std::string aggregation_ = parameters().get<std::string>("aggregation");
  size_t output_ = 0;
  Texts tags_;
  Texts types_;
};

std::optional<Recognition> recognize_tagger(const ModelFolder& folder) {
  if (!folder.architecture().ends_with("ForTokenClassification") || !has_tokenizer(folder))
    return {};
  return Recognition{"TextTagger", "a tagger of texts"};
}

}  // namespace

TaskType tagging_task() {
  const ParameterSpecs own = {{"aggregation", ValueType::text,
                               "Which of a word's tokens decide its tag, as in transformers. With "
                               "simple, an entity may be a part of a word.",
                               "first", one_of({"first", "average", "max", "simple"})},
                              {"output_name", ValueType::text,
                               "The output with the scores. By default the first that fits."}};
  return {.name = "tagging",
          .parameters = tokenizer_parameters() + class_name_parameters() + own,
          .feeds_on = tagged_texts,
          .signature = fixed(
              text_signature(false, {{objects_value, ValueKind::objects}}, ResultKind::spans)),
          .make_pipeline = pipeline_of<Tagger>,
          .make_scorer = make_entity_scorer,
          .model = text_model_hooks(recognize_tagger)};
}

}  // namespace headroom
