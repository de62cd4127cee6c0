#include "tasks/tagging/entity_scorer.h"

#include <set>

#include "base/output_files.h"
#include "base/stats/intervals.h"
#include "tasks/class_names.h"
#include "tasks/tagging/tags.h"

namespace headroom {
namespace {

constexpr size_t max_shown_texts = 10;

// Each is an entity's first character, its end and its type.
using Entities = std::set<std::tuple<int64_t, int64_t, std::string>>;

Entities entities_of_words(const std::vector<TaggedSpan>& words,
                           const std::vector<std::string_view>& tags) {
  Entities entities;
  for (const auto& [first, end, type] : group_tags(tags))
    entities.emplace(words[first].start, words[end - 1].end, type);
  return entities;
}

Entities true_entities(const TextTags& truth) {
  if (truth.are_words)
    return entities_of_words(truth.spans, collect(truth.spans, [](const TaggedSpan& word) {
                               return std::string_view(word.tag);
                             }));
  Entities entities;
  for (const auto& [start, end, type] : truth.spans) entities.emplace(start, end, type);
  return entities;
}

double share_of(int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

class EntityScorer final : public Scorer {
 public:
  explicit EntityScorer(ScorerSetup given) : Scorer(std::move(given), "tagging") {}

  bool needs_evaluation(const Sample& sample) const override {
    return sample.tags && sample.tags->are_words;
  }

 private:
  struct Counts {
    int64_t hits = 0;
    int64_t truths = 0;
    int64_t answers = 0;
  };

  // The dataset's words may not be the tokenizer's. Each takes the tag of its first token, as in
  // training.
  Entities entities_by_word(const std::vector<TaggedSpan>& words, const Tensor& tokens) const {
    std::vector<std::string_view> tags;
    int64_t row = 0;
    for (const TaggedSpan& word : words) {
      while (row < tokens.shape[0] && tokens.get(3 * row + 1) <= static_cast<double>(word.start))
        ++row;
      const bool has_token =
          row < tokens.shape[0] && tokens.get(3 * row) < static_cast<double>(word.end);
      const auto tag = has_token ? static_cast<size_t>(tokens.get(3 * row + 2)) : tags_.size();
      tags.push_back(tag < tags_.size() ? std::string_view(tags_[tag]) : "O");
    }
    return entities_of_words(words, tags);
  }

  void keep(const LoadedSample& loaded, const Objects& found) {
    if (shown_.size() < max_shown_texts) {
      const Texts parts = collect(found, [&](const Object& one) {
        return fmt::format("{} ({})", one.span.value().text, setup().legend.class_name(one.label));
      });
      shown_.push_back({loaded.sample.name, parts.empty() ? "no entities" : join(parts)});
    }
    if (!setup().predictions) return;
    add_prediction(
        {{"text", loaded.inputs.get<std::string>(text_value)},
         {"entities", objects_json({found, {}, std::make_shared<Legend>(setup().legend)})}});
  }

  void score(const LoadedSample& loaded, Values outputs) override {
    const Objects found =
        outputs.contains(objects_value) ? outputs.get<Objects>(objects_value) : Objects();
    keep(loaded, found);
    const std::optional<TextTags>& tags = loaded.sample.tags;
    if (!tags) return;
    Entities answers;
    if (const auto* tokens = outputs.get_if<Tensor>(evaluated_value);
        tokens != nullptr && tags->are_words) {
      answers = entities_by_word(tags->spans, *tokens);
    } else {
      for (const Object& one : found)
        answers.emplace(one.span.value().start, one.span.value().end,
                        setup().legend.class_name(one.label));
    }
    const Entities truths = true_entities(*tags);
    int64_t hits = 0;
    for (const auto& entity : truths) ++by_type_[std::get<2>(entity)].truths;
    for (const auto& entity : answers) {
      Counts& counts = by_type_[std::get<2>(entity)];
      ++counts.answers;
      counts.hits += static_cast<int64_t>(truths.count(entity));
      hits += static_cast<int64_t>(truths.count(entity));
    }
    twice_hits_.push_back(2 * hits);
    entity_counts_.push_back(std::ssize(truths) + std::ssize(answers));
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    Quality quality{.count_unit = "text", .count = std::ssize(twice_hits_)};
    Counts all;
    Texts true_types;
    for (const auto& [type, own] : by_type_) {
      all = {all.hits + own.hits, all.truths + own.truths, all.answers + own.answers};
      if (own.truths > 0) true_types.push_back(type);
      quality.classes.push_back({std::ssize(quality.classes), type, own.truths,
                                 own.answers > 0 ? share_of(own.hits, own.answers) : Number(),
                                 share_of(own.hits, own.truths),
                                 share_of(2 * own.hits, own.truths + own.answers)});
    }
    const Texts& known = setup().legend.class_names;
    const Texts unknown =
        filtered(true_types, [&](const std::string& type) { return !contains(known, type); });
    if (!outputs.unscored_reason && unknown == true_types) {
      outputs.unscored_reason = true_types.empty()
                                    ? "the texts have no marked entities"
                                    : fmt::format(
                                          "the dataset marks {}, and the model finds {}; rename "
                                          "its tags in model_wrapper.class_names",
                                          join(true_types), join(known));
    }
    if (outputs.unscored_reason) {
      outputs.texts = shown_;
      return {};
    }
    const Estimate f1 = ratio_estimate(twice_hits_, entity_counts_);
    quality.class_count = std::ssize(by_type_);
    quality.metrics = {
        {"f1", "Entity F1", fraction_unit, f1.value, std::array{f1.low, f1.high}},
        {"precision", "Entity precision", fraction_unit, share_of(all.hits, all.answers)},
        {"recall", "Entity recall", fraction_unit, share_of(all.hits, all.truths)}};
    quality.method = fmt::format(
        "an entity is right if its ends and its type are, among the {} that are marked{}",
        all.truths,
        unknown.empty()
            ? ""
            : fmt::format("; the model has no tag for {}, which count as missed", join(unknown)));
    return quality;
  }

  Texts tags_ = given_class_names(setup().parameters);
  std::map<std::string, Counts> by_type_;
  // F1 is the sum of the first over the sum of the second. They have an entry for each text.
  std::vector<int64_t> twice_hits_;
  std::vector<int64_t> entity_counts_;
  std::vector<OutputText> shown_;
};

}  // namespace

std::unique_ptr<Scorer> make_entity_scorer(ScorerSetup setup) {
  return std::make_unique<EntityScorer>(std::move(setup));
}

}  // namespace headroom
