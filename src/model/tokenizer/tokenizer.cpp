#include "model/tokenizer/tokenizer.h"

#include "model/tokenizer/added_tokens.h"
#include "model/tokenizer/description.h"
#include "model/tokenizer/steps.h"
#include "model/tokenizer/word_models.h"

namespace headroom {

using namespace tokenizing;

namespace {

// A frame lists special tokens, and these two in the places of the texts.
using TokenFrame = std::vector<Token>;
constexpr int64_t first_text = -1;
constexpr int64_t second_text = -2;

TokenFrame read_frame(const Description& step, const char* key) {
  TokenFrame frame;
  for (const Description& item : step.at(key)) {
    const Description& part = item.front();
    const int32_t type = part.at("type_id");
    if (item.contains("Sequence")) {
      frame.push_back({part.at("id") == "A" ? first_text : second_text, type});
      continue;
    }
    for (const uint32_t id :
         step.at("special_tokens").at(part.at("id").get<std::string>()).at("ids"))
      frame.push_back({id, type});
  }
  return frame;
}

}  // namespace

struct Tokenizer::Stages {
  Stages(const Description& all, bool lowers_case)
      : type(word_model_type(all.at("model"))),
        model(make_word_model(all.at("model"), vocabulary)) {
    if (lowers_case) normalizers.push_back(make_normalizer({{"type", "Lowercase"}}));
    for (const auto* step : steps_of(all.at("normalizer"), "normalizers"))
      normalizers.push_back(make_normalizer(*step));
    for (const auto* step : steps_of(all.at("pre_tokenizer"), "pretokenizers"))
      pre_tokenizers.push_back(make_pre_tokenizer(*step));
    for (const auto* step : steps_of(all.at("decoder"), "decoders"))
      decoders.push_back(make_token_decoder(*step));
    for (const auto* step : steps_of(all.at("post_processor"), "processors"))
      add_post_processor(*step);
    for (const Description& entry : all.at("added_tokens")) {
      const auto text = entry.at("content").get<std::string>();
      const bool is_special = setting(entry, "special", false);
      added.add(text, entry.at("id"));
      if (is_special) special_ids.insert(entry.at("id").get<int64_t>());
      if (setting(entry, "normalized", !is_special)) {
        const std::string normal = normalize(Piece::of(text)).text;
        added_after_normalizing.add(normal, entry);
        if (!is_special) added.add(normal, entry.at("id"));
      } else {
        added_as_written.add(text, entry);
      }
    }
    padding_token = setting<std::string>(all.at("padding"), "pad_token", "");
  }

  void add_post_processor(const Description& step) {
    const auto kind = step.at("type").get<std::string>();
    if (kind == "TemplateProcessing") {
      single = read_frame(step, "single");
      pair = read_frame(step, "pair");
    } else if (kind == "BertProcessing" || kind == "RobertaProcessing") {
      const uint32_t start = step.at("cls").at(1);
      const uint32_t stop = step.at("sep").at(1);
      single = pair = {{start}, {first_text}, {stop}};
      append(pair, kind == "BertProcessing" ? TokenFrame{{second_text, 1}, {stop, 1}}
                                            : TokenFrame{{stop}, {second_text}, {stop}});
    } else if (kind != "ByteLevel") {
      throw InputError("Headroom does not know the post-processor {}", kind);
    }
    if (!setting(step, "trim_offsets", false)) return;
    trims_offsets = true;
    keeps_first_space = setting(step, "add_prefix_space", true);
  }

  Piece normalize(Piece piece) const {
    for (const Normalizer& step : normalizers) piece = step(piece);
    return piece;
  }

  // Adds one word, which is an added token if it has an `id`.
  void add_word(const Piece& word, std::optional<int64_t> id, std::vector<Token>& tokens) const {
    const int32_t number = tokens.empty() ? 0 : tokens.back().word + 1;
    const auto add = [&](int64_t token, Range bytes) {
      const Range origin = word.origin_of(bytes);
      tokens.push_back({token, 0, origin.start, origin.end, number});
      if (trims_offsets) leave_out_spaces(word.view(bytes), tokens.size() == 1, tokens.back());
    };
    if (id) return add(*id, {0, word.size()});
    for (const WordPart& part : model(word.text)) add(part.id, part.bytes);
  }

  void add_words(const Piece& piece, std::vector<Token>& tokens) const {
    std::vector<Piece> words = {piece};
    for (const PreTokenizer& step : pre_tokenizers) {
      for (const Piece& word : std::exchange(words, {})) step(word, words);
    }
    for (const Piece& word : words) add_word(word, {}, tokens);
  }

  // A byte-level token holds the space before its word, which is no part of the word's characters.
  void leave_out_spaces(std::string_view text, bool is_first, Token& token) const {
    const std::vector<Letter> letters = letters_of(text);
    const auto is_blank = [](const Letter& one) {
      return one.code == U'\u0120' || is_space(one.code);
    };
    const auto before =
        static_cast<int32_t>(std::ranges::find_if_not(letters, is_blank) - letters.begin());
    const auto after = static_cast<int32_t>(
        std::find_if_not(letters.rbegin(), letters.rend(), is_blank) - letters.rbegin());
    const bool was_added = (is_first || token.start == 0) && keeps_first_space && before == 1;
    if (!was_added) token.start = std::min(token.start + before, token.end);
    if (token.end >= after) token.end = std::max(token.end - after, token.start);
  }

  std::string type;
  Vocabulary vocabulary;
  WordModel model;
  std::vector<Normalizer> normalizers;
  std::vector<PreTokenizer> pre_tokenizers;
  std::vector<TokenDecoder> decoders;
  Vocabulary added;
  AddedTokens added_as_written;
  AddedTokens added_after_normalizing;
  std::set<int64_t> special_ids;
  TokenFrame single = {{first_text}};
  TokenFrame pair = {{first_text}, {second_text, 1}};
  bool trims_offsets = false;
  bool keeps_first_space = false;
  std::string padding_token;
};

Tokenizer::Tokenizer(const fs::path& file, const fs::path& config, bool lowers_case) {
  const auto refuse = [&](const std::exception& error) {
    return InputError("cannot use the tokenizer {}: {}", file.string(), error.what());
  };
  try {
    stages_ = std::make_shared<Stages>(describe_tokenizer(file, config), lowers_case);
  } catch (const Description::exception& error) {
    throw refuse(error);
  } catch (const InputError& error) {
    throw refuse(error);
  }
}

std::vector<Token> Tokenizer::tokenize(std::string_view text) const {
  std::vector<Token> tokens;
  stages_->added_as_written.split(Piece::of(text), [&](const Piece& written, auto added) {
    if (added) return stages_->add_word(written, added, tokens);
    stages_->added_after_normalizing.split(stages_->normalize(written),
                                           [&](const Piece& piece, auto id) {
                                             if (id) return stages_->add_word(piece, id, tokens);
                                             stages_->add_words(piece, tokens);
                                           });
  });
  return tokens;
}

std::vector<Token> Tokenizer::frame(std::span<const Token> first,
                                    std::optional<std::span<const Token>> second) const {
  std::vector<Token> tokens;
  for (const Token& place : second ? stages_->pair : stages_->single) {
    if (place.id >= 0) {
      tokens.push_back(place);
      continue;
    }
    for (const Token& token : place.id == first_text ? first : second.value_or(first))
      tokens.emplace_back(token).type = place.type;
  }
  return tokens;
}

Encoding Tokenizer::encode(std::string_view text, std::optional<std::string_view> pair,
                           int64_t max_tokens) const {
  std::vector<Token> first = tokenize(text);
  std::vector<Token> second = tokenize(pair.value_or(""));
  const auto framed = [&](std::span<const Token> a, std::span<const Token> b) {
    return pair ? frame(a, b) : frame(a);
  };
  const int64_t room = std::max<int64_t>(0, max_tokens - std::ssize(framed({}, {})));
  const int64_t excess = std::max<int64_t>(0, std::ssize(first) + std::ssize(second) - room);
  if (excess > 0) {
    auto& shorter = first.size() <= second.size() ? first : second;
    auto& longer = &shorter == &first ? second : first;
    shorter.resize(std::min(std::ssize(shorter), room / 2));
    longer.resize(room - shorter.size());
  }
  return {framed(first, second), excess};
}

std::string Tokenizer::decode(std::span<const int64_t> ids, bool skips_special) const {
  Texts tokens;
  for (const int64_t id : ids) {
    if (skips_special && stages_->special_ids.contains(id)) continue;
    if (std::string token = token_of(id); !token.empty()) tokens.push_back(std::move(token));
  }
  for (const TokenDecoder& step : stages_->decoders) step(tokens);
  return join(tokens, stages_->decoders.empty() ? " " : "");
}

std::optional<int64_t> Tokenizer::id_of(std::string_view token) const {
  const auto id = stages_->added.find(token);
  return id ? id : stages_->vocabulary.find(token);
}

std::string Tokenizer::token_of(int64_t id) const {
  const std::string* token = stages_->added.token_of(id);
  if (token == nullptr) token = stages_->vocabulary.token_of(id);
  return token != nullptr ? *token : "";
}

int64_t Tokenizer::padding_id() const {
  for (const std::string& token : Texts{stages_->padding_token, "[PAD]", "<pad>"}) {
    if (const auto id = token.empty() ? std::nullopt : id_of(token)) return *id;
  }
  return 0;
}

std::string Tokenizer::describe() const {
  return fmt::format("{}, {} tokens", stages_->type,
                     std::max(stages_->vocabulary.size(), stages_->added.size()));
}

}  // namespace headroom
