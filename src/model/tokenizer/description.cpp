#include "model/tokenizer/description.h"

#include "base/document.h"
#include "base/text.h"
#include "base/unicode.h"

namespace headroom::tokenizing {
namespace {

constexpr size_t max_tokenizer_bytes = 256 * mebibyte;

// A special token is given as its text, or as an object that holds the text.
std::string special_token(const Description& config, const char* key, const char* usual) {
  return config.contains(key) && config[key].is_object()
             ? config[key].at("content").get<std::string>()
             : setting<std::string>(config, key, usual);
}

bool has_capital(const std::string& token) {
  return !token.starts_with('[') && !token.starts_with('<') && lower(token) != token;
}

Description describe_vocabulary(std::string_view text, const Description& config) {
  const auto maker = setting<std::string>(config, "tokenizer_class", "");
  if (any_of(std::array{"Japanese", "Bertweet", "Phobert", "Esm", "RoFormer"},
             [&](const char* kind) { return contains(maker, kind); }))
    throw InputError("it is for a {}, and Headroom reads a vocab.txt only as BERT does", maker);
  Texts tokens = collect(split(text, contains(text, "\n") ? '\n' : '\r'),
                         [](const std::string& line) { return std::string(trim(line)); });
  while (!tokens.empty() && tokens.back().empty()) tokens.pop_back();
  Description ids = Description::object();
  for (size_t id = 0; id < tokens.size(); ++id) ids[tokens[id]] = id;

  Description added = Description::array();
  const auto special = [&](const char* key, const char* usual, bool is_needed) {
    const std::string token = special_token(config, key, usual);
    if (ids.contains(token)) {
      added.push_back({{"id", ids[token]}, {"content", token}, {"special", true}});
    } else if (is_needed) {
      throw InputError("it has no {}, so it is not a WordPiece vocabulary such as BERT's", token);
    }
    return Description::array({token, ids.value(token, 0)});
  };
  special("pad_token", "[PAD]", false);
  special("mask_token", "[MASK]", false);
  Description all;
  all["normalizer"] = {{"type", "BertNormalizer"}, {"lowercase", none_of(tokens, has_capital)}};
  all["pre_tokenizer"] = {{"type", "BertPreTokenizer"}};
  all["post_processor"] = {{"type", "BertProcessing"},
                           {"cls", special("cls_token", "[CLS]", true)},
                           {"sep", special("sep_token", "[SEP]", true)}};
  all["decoder"] = {{"type", "WordPiece"}, {"prefix", "##"}};
  all["model"] = {{"type", "WordPiece"}, {"unk_token", special("unk_token", "[UNK]", true)[0]}};
  all["model"]["vocab"] = std::move(ids);
  const Description listed = config.value("added_tokens_decoder", Description::object());
  for (const auto& [id, token] : listed.items())
    added.emplace_back(token)["id"] = parse_integer(id).value_or(-1);
  all["added_tokens"] = std::move(added);
  return all;
}

// Sets `key` in a step of this type to the configuration's value for `config_key`, if it has one.
void follow(Description& step, const char* type, const char* key, const Description& config,
            const char* config_key) {
  if (step.is_object() && step["type"] == type &&
      config.value(config_key, Description()).is_boolean())
    step[key] = config[config_key];
}

}  // namespace

Description describe_tokenizer(const fs::path& file, const fs::path& config_file) {
  const Description config = config_file.empty()
                                 ? Description::object()
                                 : Description::parse(dump_json(load_json(config_file)));
  const std::string bytes = read_file(file, max_tokenizer_bytes);
  const std::string_view text = without_bom(bytes);
  if (!is_utf8(text) || text.find('\0') != std::string::npos)
    throw InputError("it is not UTF-8; save it as that");
  Description all =
      extension_of(file) == ".txt" ? describe_vocabulary(text, config) : Description::parse(text);
  follow(all["normalizer"], "BertNormalizer", "lowercase", config, "do_lower_case");
  follow(all["normalizer"], "BertNormalizer", "strip_accents", config, "strip_accents");
  follow(all["normalizer"], "BertNormalizer", "handle_chinese_chars", config,
         "tokenize_chinese_chars");
  follow(all["pre_tokenizer"], "ByteLevel", "add_prefix_space", config, "add_prefix_space");
  follow(all["post_processor"], "RobertaProcessing", "add_prefix_space", config,
         "add_prefix_space");
  if (const std::string token = special_token(config, "pad_token", ""); !token.empty())
    all["padding"]["pad_token"] = token;
  for (const char* key : {"added_tokens", "decoder", "padding"}) all.emplace(key, nullptr);
  return all;
}

}  // namespace headroom::tokenizing
