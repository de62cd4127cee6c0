#include "base/unicode.h"
#include "data/csv_reader.h"
#include "data/folders.h"
#include "data/json_lines.h"
#include "data/labelled_text_dataset.h"

namespace headroom {
namespace {

// Takes a text and what is known of its entities, and returns whether to go on.
using TaggedVisitor = std::function<bool(std::string, std::optional<TextTags>)>;

bool is_tag(const std::string& word) {
  return word == "O" ||
         (word.size() > 2 && word[1] == '-' && contains("BIESLU", word.substr(0, 1)));
}

// A dataset and a model number their tags in orders of their own, so a number alone says nothing.
std::string tag_named(const std::string& tag, const Texts& names, const std::string& where) {
  const auto number = parse_integer(tag);
  if (!number) return tag;
  if (names.empty())
    throw InputError(
        "{}: the tags are numbers; give their names, in the dataset's order, in dataset.tags",
        where);
  if (*number < 0 || *number >= std::ssize(names))
    throw InputError("{}: dataset.tags has no name for the tag {}", where, tag);
  return names[*number];
}

// A sentence is its words with a space between them.
struct Sentence {
  std::string text;
  TextTags tags{.are_words = true};

  void add(const std::string& word, std::string tag) {
    const int64_t start = tags.spans.empty() ? 0 : tags.spans.back().end + 1;
    text += tags.spans.empty() ? word : " " + word;
    tags.spans.push_back({start, start + static_cast<int64_t>(columns_of(word)), std::move(tag)});
  }
};

void read_conll(const fs::path& file, const Texts& lines, const Texts& names,
                const TaggedVisitor& visit) {
  Sentence sentence;
  size_t width = 0;
  for (size_t i = 0; i <= lines.size(); ++i) {
    const Texts cells = i < lines.size() ? words(lines[i]) : Texts();
    if (cells.empty() || cells[0] == "-DOCSTART-") {
      if (!sentence.text.empty() && !visit(sentence.text, sentence.tags)) return;
      sentence = {};
      continue;
    }
    // A comment stands before its sentence, and "#" may be a word.
    if (sentence.text.empty() && cells[0].starts_with('#') && !is_tag(cells.back()) &&
        (names.empty() || cells.size() > 2 || !parse_integer(cells.back())))
      continue;
    const std::string where = fmt::format("{}:{}", file.string(), i + 1);
    if (width == 0) width = cells.size();
    const std::string tag = tag_named(cells.back(), names, where);
    if (cells.size() < 2 || cells.size() != width || !is_tag(tag))
      throw InputError(
          "{}: each line has a word first and a tag such as O or B-PER last, in as many columns as "
          "the others",
          where);
    sentence.add(cells[0], tag);
  }
}

// It is CoNLL's format unless its name allows plain sentences and none of its first lines has a
// tag.
bool is_conll(const fs::path& file, const Texts& lines) {
  constexpr size_t looked_at = 20;
  return extension_of(file) != ".txt" ||
         count_if(
             std::span(lines).first(std::min(looked_at, lines.size())),
             [](const std::string& line) {
               const Texts cells = words(line);
               return cells.size() > 1 && cells.size() < 5 &&
                      (is_tag(cells.back()) || (cells.size() == 2 && parse_integer(cells.back())));
             }) * 3 >=
             static_cast<int64_t>(std::min(looked_at, lines.size()));
}

// Returns the value of the first of these keys that the object has, or null.
const Json* value_among(const Json& object, const char* keys) {
  const Texts own = keys_of(object);
  const auto column = find_column(own, {}, words(keys));
  return column ? &object[own[*column]] : nullptr;
}

// An entity is [start, end, type], or an object with those, as spaCy, doccano and Prodigy write it.
TaggedSpan read_entity(const Json& entity, const std::string& text, const std::string& where) {
  const Json* type = entity.is_array() ? &entity.at(2)
                                       : value_among(entity, "label type entitygroup entity class");
  if (type == nullptr) throw InputError("{}: an entity has no label", where);
  TaggedSpan span{entity.is_array() ? entity.at(0) : entity.at("start"),
                  entity.is_array() ? entity.at(1) : entity.at("end"), *type};
  if (span.start < 0 || span.end <= span.start || span.end > static_cast<int64_t>(columns_of(text)))
    throw InputError("{}: the entity from {} to {} is not within the text's {} characters", where,
                     span.start, span.end, columns_of(text));
  return span;
}

bool read_tagged_object(const Json& object, const std::string& where, const Texts& names,
                        const TaggedVisitor& visit) {
  const Json* text = value_among(object, "text sentence");
  const Json* tokens = value_among(object, "tokens words");
  const Json* tags = value_among(object, "nertags tags ner labels");
  if (tokens != nullptr && tags != nullptr && (tags->empty() || tags->at(0).is_primitive())) {
    if (tags->size() != tokens->size())
      throw InputError("{}: there are {} words and {} tags", where, tokens->size(), tags->size());
    Sentence sentence;
    for (size_t i = 0; i < tags->size(); ++i) {
      const Json& tag = tags->at(i);
      sentence.add(tokens->at(i),
                   tag_named(tag.is_number() ? tag.dump() : tag.get<std::string>(), names, where));
    }
    return visit(sentence.text, sentence.tags);
  }
  if (text == nullptr)
    throw InputError("{}: the line has neither 'tokens' with 'ner_tags', nor 'text'", where);
  const Json* entities = value_among(object, "entities spans labels label");
  if (entities == nullptr || !entities->is_array()) return visit(*text, {});
  return visit(*text, TextTags{collect(*entities, [&](const Json& entity) {
    return read_entity(entity, *text, where);
  })});
}

void read_tagged_objects(const fs::path& file, const Texts& names, const TaggedVisitor& visit) {
  for_each_object(file, [&](const Json& object, const std::string& where) {
    try {
      return read_tagged_object(object, where, names, visit);
    } catch (const Json::exception& error) {
      throw InputError("{}: {}", where, error.what());
    }
  });
}

void read_tagged_texts(const Parameters& parameters, const SampleVisitor& visit) {
  const fs::path file = parameters.get<std::string>("dataset_root");
  const auto names = parameters.get<Texts>("tags");
  int64_t count = 0;
  const auto take = [&](std::string text, std::optional<TextTags> tags) {
    return visit({.name = fmt::format("text {}", ++count),
                  .inputs = {text_value, std::move(text)},
                  .tags = std::move(tags)});
  };
  const bool is_table = fs::is_directory(file) || extension_of(file) == ".csv";
  if (is_json_lines(file)) {
    read_tagged_objects(file, names, take);
  } else if (const Texts lines = is_table ? Texts() : load_lines(file);
             !is_table && is_conll(file, lines)) {
    read_conll(file, lines, names, take);
  } else {
    for_each_sample(dataset_at(labelled_text_dataset(), file), [&](const Sample& sample) {
      return take(sample.inputs.get<std::string>(text_value), {});
    });
  }
  if (count == 0) throw InputError("{} has no texts", file.string());
}

}  // namespace

DatasetType tagged_text_dataset() {
  const ParameterSpecs own = {
      root_parameter("A file in CoNLL's format, JSON Lines, or texts with no tags."),
      {"tags", list_of(ValueType::text),
       "The names of the tags in order, if the file has their numbers.", Json::array()}};
  DatasetType type{
      {std::string(tagged_texts.usual_dataset), "Texts with tagged words, or with their entities.",
       own + selection_parameters(1)},
      read_tagged_texts,
      fetch_root_or_file,
      tagged_texts};
  type.values = {{text_value, ValueKind::text}};
  return type;
}

}  // namespace headroom
