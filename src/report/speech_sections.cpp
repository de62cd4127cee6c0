// Shows how a pipeline keeps up with speech, and where its transcripts went wrong.
#include "report/sections.h"

namespace headroom {
namespace {

// Keeps the ends of a long run of words, so that the errors of a long recording stay in view.
std::string ends_of(const std::string& run, size_t kept) {
  const Texts all = words(run);
  if (all.size() <= 3 * kept) return run;
  const auto count = static_cast<ptrdiff_t>(kept);
  return join({all.begin(), all.begin() + count}, " ") + " … " +
         join({all.end() - count, all.end()}, " ");
}

// Joins neighbouring errors, which read better as one phrase against another.
std::vector<AlignedWords> as_phrases(const std::vector<AlignedWords>& aligned) {
  std::vector<AlignedWords> phrases;
  for (const AlignedWords& entry : aligned) {
    if (entry.truth == entry.predicted) {
      phrases.push_back({ends_of(entry.truth, 8), ends_of(entry.truth, 8)});
    } else if (phrases.empty() || phrases.back().truth == phrases.back().predicted) {
      phrases.push_back(entry);
    } else {
      AlignedWords& last = phrases.back();
      last = {std::string(trim(last.truth + " " + entry.truth)),
              std::string(trim(last.predicted + " " + entry.predicted))};
    }
  }
  return phrases;
}

}  // namespace

std::string describe_errors(const Transcript& transcript) {
  return fmt::format("{} error{} in {} word{}", format_count(transcript.error_count),
                     transcript.error_count == 1 ? "" : "s", format_count(transcript.word_count),
                     transcript.word_count == 1 ? "" : "s");
}

void add_speech_tiles(const Speech& speech, std::vector<Tile>& tiles) {
  tiles.push_back(
      {"Speed, RTFx", format_number(speech.rtfx),
       fmt::format("seconds of audio for a second of work: {} in {}, over {} clip{}",
                   format_quantity(speech.audio_s, "s"), format_quantity(speech.work_s, "s"),
                   format_count(speech.clip_count), speech.clip_count == 1 ? "" : "s")});
  tiles.push_back({"Real-time factor, RTF", format_number(speech.rtf),
                   fmt::format("seconds of work for a second of audio; {} than real time",
                               speech.rtf < 1 ? "faster" : "no faster")});
  if (!speech.first_audio_ms) return;
  tiles.push_back({"First audio", format_ms(speech.first_audio_ms),
                   speech.first_audio_p90_ms
                       ? "p90 " + format_ms(speech.first_audio_p90_ms, speech.first_audio_ms)
                       : "from the text to the first sound that can be played"});
}

Section transcripts_section(const Record& record) {
  Section section{"Worst transcripts", {}, true};
  if (!record.quality) return section;
  std::vector<Transcript> worst = record.quality->worst_transcripts;
  for (Transcript& transcript : worst) transcript.words = as_phrases(transcript.words);
  section.add(std::move(worst));
  return section;
}

}  // namespace headroom
