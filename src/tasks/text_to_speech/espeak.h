// espeak-ng turns text into phonemes. It is under the GPL, keeps global state and sets the locale,
// so Headroom neither links nor bundles it. It is fetched on first use, and runs in a process of
// its own.
#pragma once

#include <memory>

#include "base/channel.h"
#include "base/child_process.h"
#include "base/progress.h"

namespace headroom {

// Returns the path of Piper's own build, which it first installs if need be.
fs::path provide_espeak(Progress& progress);

struct Clause {
  // These are in IPA. A word of another language stands between marks such as "(en)".
  std::string phonemes;
  // This is the punctuation that ended it, or "".
  std::string mark;
  bool ends_sentence = false;
};

class Espeak {
 public:
  // `voice` is one of espeak-ng's, such as "en-us". The process starts on first use.
  Espeak(fs::path library, std::string voice)
      : library_(std::move(library)), voice_(std::move(voice)) {}

  std::vector<Clause> clauses_of(const std::string& text);

 private:
  fs::path library_;
  std::string voice_;
  std::unique_ptr<Channel> channel_;
  std::unique_ptr<ChildProcess> process_;
};

// That process is this program again, with this argument, the library and the voice.
inline constexpr const char* espeak_argument = "--espeak";
int serve_espeak(const fs::path& library, const std::string& voice);

}  // namespace headroom
