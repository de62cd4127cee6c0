#include "tasks/speech_to_text/whisper_tokens.h"

#include "base/text.h"
#include "tasks/speech_to_text/speech_to_text.h"

namespace headroom {
namespace {

constexpr const char* whisper_languages =
    "af:afrikaans am:amharic ar:arabic as:assamese az:azerbaijani ba:bashkir be:belarusian "
    "bg:bulgarian bn:bengali bo:tibetan br:breton bs:bosnian ca:catalan cs:czech cy:welsh "
    "da:danish de:german el:greek en:english es:spanish et:estonian eu:basque fa:persian "
    "fi:finnish fo:faroese fr:french gl:galician gu:gujarati ha:hausa haw:hawaiian he:hebrew "
    "hi:hindi hr:croatian ht:haitian_creole hu:hungarian hy:armenian id:indonesian is:icelandic "
    "it:italian ja:japanese jw:javanese ka:georgian kk:kazakh km:khmer kn:kannada ko:korean "
    "la:latin lb:luxembourgish ln:lingala lo:lao lt:lithuanian lv:latvian mg:malagasy mi:maori "
    "mk:macedonian ml:malayalam mn:mongolian mr:marathi ms:malay mt:maltese my:myanmar ne:nepali "
    "nl:dutch nn:nynorsk no:norwegian oc:occitan pa:punjabi pl:polish ps:pashto pt:portuguese "
    "ro:romanian ru:russian sa:sanskrit sd:sindhi si:sinhala sk:slovak sl:slovenian sn:shona "
    "so:somali sq:albanian sr:serbian su:sundanese sv:swedish sw:swahili ta:tamil te:telugu "
    "tg:tajik th:thai tk:turkmen tl:tagalog tr:turkish tt:tatar uk:ukrainian ur:urdu uz:uzbek "
    "vi:vietnamese yi:yiddish yo:yoruba yue:cantonese zh:chinese";
constexpr int64_t frames_per_time = 2;
// The pipeline of transformers takes this for a model that states no limit.
constexpr int pipeline_max_tokens = 256;

// Older configurations name the language and the task by the tokens that they force.
Text forced_name(const Json& config, const std::map<std::string, int64_t>& names) {
  for (const Json& forced : config.value("forced_decoder_ids", Json())) {
    for (const auto& [name, token] : names) {
      if (forced.at(1) == token) return name;
    }
  }
  return {};
}

Text chosen_name(const char* key, const Parameters& parameters, const Json& config,
                 const std::map<std::string, int64_t>& names) {
  if (parameters.has(key)) return parameters.get<std::string>(key);
  const Json stated = config.value(key, Json());
  return stated.is_string() ? stated.get<std::string>() : forced_name(config, names);
}

// Turns a language's English name, or its token, into its code. Any other text stays.
std::string whisper_language_code(const std::string& language) {
  std::string given = replace_all(replace_all(lower(language), "<|", ""), "|>", "");
  for (const std::string& entry : words(whisper_languages)) {
    if (entry.ends_with(":" + replace_all(given, " ", "_"))) return split(entry, ':').at(0);
  }
  return given;
}

}  // namespace

WhisperTokens::WhisperTokens(const Parameters& parameters) {
  const auto file = file_beside_model(parameters, "generation_config", generation_config_file);
  const Json config = load_json(file);
  std::map<std::string, int64_t> tasks;
  Text language;
  try {
    config.at("decoder_start_token_id").get_to(start_);
    config.at("eos_token_id").get_to(end_);
    config.at("no_timestamps_token_id").get_to(no_timestamps_);
    const Json latest = config.value("max_initial_timestamp_index", Json());
    last_first_time_ = latest.is_null() ? INT32_MAX : latest.get<int32_t>();
    const Json length = config.value("max_length", Json());
    usual_max_tokens_ = std::clamp<int64_t>(
        length.is_null() ? pipeline_max_tokens : length.get<int>(), 1, whisper_positions);
    if (config.contains("lang_to_id") && config.value("is_multilingual", Json()) != false) {
      for (const auto& [token, id] : config["lang_to_id"].items())
        languages_[whisper_language_code(token)] = id.get<int64_t>();
      config.at("task_to_id").get_to(tasks);
    }
    language = chosen_name("language", parameters, config, languages_);
    task_name_ = chosen_name("task", parameters, config, tasks).value_or("transcribe");
  } catch (const Json::exception& error) {
    throw InputError("{} is not the generation config of a Whisper: {}", file, error.what());
  }
  const std::string code = whisper_language_code(language.value_or("en"));
  if (languages_.empty()) {
    if (code != "en" || task_name_ != "transcribe")
      throw InputError("this Whisper only transcribes English; leave out language and task");
    return;
  }
  if (!tasks.contains(task_name_)) throw InputError("this Whisper cannot {}", task_name_);
  task_ = tasks.at(task_name_);
  if (!language) return;
  if (!languages_.contains(code))
    throw InputError("this Whisper knows no language '{}'; it knows {}", *language,
                     join(collect(languages_, [](const auto& entry) { return entry.first; })));
  language_ = languages_.at(code);
}

std::string WhisperTokens::code_of(int64_t language) const {
  const auto* found = find_in(languages_, language, [](const auto& entry) { return entry.second; });
  if (found == nullptr)
    throw InputError("the decoder names a language that the generation config does not list");
  return found->first;
}

std::string WhisperTokens::describe() const {
  const std::string language = language_ ? code_of(*language_) : "en";
  return fmt::format("{}s {}", task_name_,
                     detects_language() ? "the language that it detects" : "'" + language + "'");
}

TokenIds WhisperTokens::prompt(Count language, bool is_timed) const {
  TokenIds tokens = {start_};
  for (const Count token : {language, task_, is_timed ? Count() : no_timestamps_}) {
    if (token) tokens.push_back(*token);
  }
  return tokens;
}

// A segment has a timestamp at each end, and time never goes back.
NextTokenRule WhisperTokens::rule_after(std::span<const int64_t> text, bool is_timed) const {
  if (!is_timed) return {text.empty() ? TextRule::first : TextRule::later};
  if (text.empty()) return {TextRule::first_timed, 0, last_first_time_};
  const auto latest =
      std::find_if(text.rbegin(), text.rend(), [&](int64_t one) { return is_time(one); });
  const int64_t time = latest == text.rend() ? -1 : *latest - no_timestamps_ - 1;
  if (!is_time(text.back())) return {TextRule::timed, time + 1};
  const bool opens_segment = text.size() == 1 || is_time(text[text.size() - 2]);
  return opens_segment ? NextTokenRule{TextRule::timed, 0, -1}
                       : NextTokenRule{TextRule::after_timestamp, time};
}

FinalText WhisperTokens::final_part(std::span<const int64_t> text) const {
  const size_t count = text.size();
  if (count < 2 || (is_time(text[count - 1]) && !is_time(text[count - 2]))) return {count};
  for (size_t at = count - 1; at > 0; --at) {
    // A window that did not move on would be heard for ever.
    const int64_t time = text[at - 1] - no_timestamps_ - 1;
    if (time > 0 && is_time(text[at])) return {at, time * frames_per_time};
  }
  return {count};
}

}  // namespace headroom
