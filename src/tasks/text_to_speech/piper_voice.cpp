#include "tasks/text_to_speech/piper_voice.h"

#include <utf8proc.h>

#include "base/document.h"
#include "base/unicode.h"
#include "media/audio/audio.h"

namespace headroom {
namespace {

constexpr const char* padding = "_";
constexpr const char* sentence_start = "^";
constexpr const char* sentence_end = "$";

Texts code_points_of(std::string_view text) {
  Texts points;
  for (const char byte : text) {
    if (points.empty() || (static_cast<unsigned char>(byte) & 0xc0U) != 0x80) points.emplace_back();
    points.back() += byte;
  }
  return points;
}

// An accent is a phoneme of its own.
Texts decomposed(const std::string& text) {
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> mapped(
      utf8proc_NFD(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
  return code_points_of(mapped ? reinterpret_cast<const char*>(mapped.get()) : "");
}

std::string without_language_marks(std::string text) {
  for (size_t open = text.find('('); open != std::string::npos; open = text.find('(', open)) {
    const size_t close = text.find(')', open);
    if (close == std::string::npos) break;
    text.erase(open, close + 1 - open);
  }
  return text;
}

Texts merge_clusters(const Texts& phonemes, const std::vector<Texts>& clusters) {
  Texts merged;
  for (auto at = phonemes.begin(); at != phonemes.end();) {
    ptrdiff_t length = 1;
    for (const Texts& cluster : clusters) {
      if (std::mismatch(cluster.begin(), cluster.end(), at, phonemes.end()).first == cluster.end())
        length = std::max(length, std::ssize(cluster));
    }
    merged.push_back(join({at, at + length}, ""));
    at += length;
  }
  return merged;
}

std::vector<Texts> spoken_sentences(const std::string& text, const PiperVoice& voice,
                                    Espeak& espeak) {
  std::vector<Texts> sentences(1);
  for (const Clause& clause : espeak.clauses_of(text)) {
    const bool pauses = clause.mark == "," || clause.mark == ":" || clause.mark == ";";
    append(sentences.back(),
           decomposed(without_language_marks(clause.phonemes) + clause.mark + (pauses ? " " : "")));
    if (clause.ends_sentence) sentences.emplace_back();
  }
  if (sentences.back().empty()) sentences.pop_back();
  for (Texts& sentence : sentences) sentence = merge_clusters(sentence, voice.vowel_clusters);
  return sentences;
}

// Returns where the next [[phonemes]] start and end. They do not span lines.
std::pair<size_t, size_t> find_phoneme_block(const std::string& text, size_t from) {
  for (size_t open = text.find("[[", from); open != std::string::npos;
       open = text.find("[[", open + 1)) {
    const size_t close = text.find("]]", open + 2);
    if (close < text.find('\n', open)) return {open, close + 2};
  }
  return {text.size(), text.size()};
}

// Given phonemes join the sentence before them, and so does the sentence after them.
std::vector<Texts> phonemes_of(const std::string& text, const PiperVoice& voice, Espeak& espeak) {
  if (voice.espeak_voice.empty()) return {decomposed(text)};
  std::vector<Texts> sentences;
  for (size_t from = 0;;) {
    const auto [open, end] = find_phoneme_block(text, from);
    const std::string before = text.substr(from, open - from);
    bool joins = from > 0;
    for (const Texts& sentence : spoken_sentences(before, voice, espeak)) {
      if (!std::exchange(joins, false)) sentences.emplace_back();
      append(sentences.back(), sentence);
    }
    if (open == end) return sentences;
    if (sentences.empty()) sentences.emplace_back();
    if (before.ends_with(' ')) sentences.back().emplace_back(" ");
    append(sentences.back(), code_points_of(trim(text.substr(open + 2, end - open - 4))));
    if (text[end] == ' ') sentences.back().emplace_back(" ");
    from = end;
  }
}

void add_sentence(const Texts& phonemes, const PiperVoice& voice, std::vector<PhonemeIds>& parts) {
  const PhonemeIds& pad = voice.ids.at(padding);
  PhonemeIds start = voice.ids.at(sentence_start);
  append(start, pad);
  const PhonemeIds& end = voice.ids.at(sentence_end);
  PhonemeIds ids = start;
  ptrdiff_t word_start = 0;
  for (const std::string& phoneme : phonemes) {
    // Piper passes over a phoneme that the voice does not know.
    const PhonemeIds* own = find_value(voice.ids, phoneme);
    if (own == nullptr) continue;
    if (std::cmp_greater(ids.size() + own->size() + pad.size() + end.size(), most_phoneme_ids)) {
      const auto cut = word_start > std::ssize(ids) / 2 ? ids.begin() + word_start : ids.end();
      append(parts.emplace_back(ids.begin(), cut), end);
      ids.erase(ids.begin() + std::ssize(start), cut);
      word_start = 0;
    }
    append(ids, *own);
    append(ids, pad);
    if (phoneme == " ") word_start = std::ssize(ids);
  }
  append(parts.emplace_back(std::move(ids)), end);
}

void read_voice(const Json& config, PiperVoice& voice) {
  const Json inference = config.value("inference", Json::object());
  voice.noise_scale = inference.value("noise_scale", 0.667);
  voice.length_scale = inference.value("length_scale", 1.0);
  voice.noise_w_scale = inference.value("noise_w", 0.8);
  config.at("audio").at("sample_rate").get_to(voice.sample_rate);
  config.at("phoneme_id_map").get_to(voice.ids);
  config.at("num_speakers").get_to(voice.speaker_count);
  voice.default_speaker = config.value("default_speaker_id", 0);
  if (config.contains("speaker_id_map")) config["speaker_id_map"].get_to(voice.speakers);
  if (!config.value("vowel_clusters", Json()).empty())
    config["vowel_clusters"].get_to(voice.vowel_clusters);
  config.at("espeak").at("voice").get_to(voice.espeak_voice);
  voice.language = config.value("language", Json::object())
                       .value("family", voice.espeak_voice.substr(0, voice.espeak_voice.find('-')));
}

}  // namespace

PiperVoice::PiperVoice(const fs::path& config) {
  const Json json = load_json(config);
  const std::string file = config.filename();
  std::string kind;
  try {
    read_voice(json, *this);
    kind = json.value("phoneme_type", "espeak");
  } catch (const Json::exception& error) {
    throw InputError("{} does not describe a Piper voice: {}", file, error.what());
  }
  if (kind != "espeak" && kind != "text")
    throw InputError("{} has phonemes of the type '{}'; Headroom makes those of espeak and text",
                     file, kind);
  if (kind == "text") espeak_voice.clear();
  if (sample_rate < least_sample_rate || sample_rate > most_sample_rate)
    throw InputError("{} has the sample rate {}", file, sample_rate);
  for (const char* mark : {padding, sentence_start, sentence_end}) {
    if (!ids.contains(mark)) throw InputError("the phoneme_id_map of {} lacks '{}'", file, mark);
  }
}

std::optional<int64_t> PiperVoice::speaker_id(const std::optional<std::string>& speaker) const {
  // Many voices name their speakers by other numbers than their ids, so names come first.
  const int64_t* named = speaker ? find_value(speakers, *speaker) : &default_speaker;
  const int64_t id = named != nullptr ? *named : parse_integer(*speaker).value_or(-1);
  if (id >= 0 && id < std::max<int64_t>(speaker_count, 1))
    return speaker_count > 1 ? std::optional(id) : std::nullopt;
  if (speaker_count <= 1) throw InputError("this voice has one speaker; leave out `speaker`");
  constexpr size_t most_listed = 20;
  Texts names;
  for (const auto& [name, number] : speakers) names.push_back(name);
  if (names.size() > most_listed) {
    names.resize(most_listed);
    names.emplace_back("...");
  }
  throw InputError("this voice has no speaker '{}'; give a number from 0 to {}{}{}",
                   speaker.value_or(std::to_string(id)), speaker_count - 1,
                   names.empty() ? "" : ", or one of: ", join(names));
}

std::vector<PhonemeIds> sentence_ids(std::string text, const PiperVoice& voice, Espeak& espeak) {
  if (!is_utf8(text)) throw InputError("the text to speak is not UTF-8");
  // espeak-ng would take a NUL for the end.
  std::ranges::replace(text, '\0', ' ');
  std::vector<PhonemeIds> sentences;
  for (const Texts& phonemes : phonemes_of(text, voice, espeak)) {
    if (!phonemes.empty()) add_sentence(phonemes, voice, sentences);
  }
  return sentences;
}

}  // namespace headroom
