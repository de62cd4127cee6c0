// Whisper is steered by special tokens: a prompt that names the language and the task, and
// timestamps. The rules here are those of transformers' `generate`.
#pragma once

#include <span>

#include "base/parameters.h"
#include "record/values.h"

namespace headroom {

using TokenIds = std::vector<int64_t>;

inline constexpr const char* generation_config_file = "generation_config.json";
// Every Whisper has this many positions, for the prompt and the text together.
inline constexpr int64_t whisper_positions = 448;
inline constexpr int64_t longest_whisper_prompt = 4;

// Says which of the tokens before the timestamps may come next. python/families/whisper.py has a
// row of bans for each, in this order. The last three are for text with timestamps.
enum class TextRule { language, first, later, timed, after_timestamp, first_timed };

struct NextTokenRule {
  TextRule text = TextRule::later;
  // The timestamps from the first to the last may come next. They count in steps of 20 ms.
  int64_t first_time = 0;
  int64_t last_time = INT32_MAX;
};

// Says how much of a window's text is final.
struct FinalText {
  size_t token_count = 0;
  // The next window starts this many frames on. If this is unset, it starts at this one's end.
  Count frames = {};
};

class WhisperTokens {
 public:
  // Reads the parameters `generation_config`, `language` and `task`.
  explicit WhisperTokens(const Parameters& parameters);

  int64_t start() const { return start_; }
  int64_t end() const { return end_; }
  int64_t usual_max_tokens() const { return usual_max_tokens_; }
  // Returns the language's token, or nothing if the model knows English alone or has to detect it.
  Count language() const { return language_; }
  bool detects_language() const { return !language_ && !languages_.empty(); }
  // Returns a code such as "en".
  std::string code_of(int64_t language) const;
  // Returns the language and the task, as a report states them.
  std::string describe() const;

  TokenIds prompt(Count language, bool is_timed) const;
  // `text` is what has followed the prompt so far.
  NextTokenRule rule_after(std::span<const int64_t> text, bool is_timed) const;
  // Text after the last whole segment may have been cut off by the window's end, and is not final.
  FinalText final_part(std::span<const int64_t> text) const;

 private:
  bool is_time(int64_t token) const { return token > no_timestamps_; }

  int64_t start_ = 0;
  int64_t end_ = 0;
  int64_t no_timestamps_ = 0;
  int64_t last_first_time_ = 0;
  int64_t usual_max_tokens_ = 0;
  std::map<std::string, int64_t> languages_;
  Count language_;
  std::string task_name_;
  Count task_;
};

}  // namespace headroom
