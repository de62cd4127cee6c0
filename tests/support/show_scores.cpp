// Shows the Python tests how transcripts are scored. It reads a line of JSON for each set, as in
// {"normalizer": "english", "pairs": [["the truth", "what was heard"]]}, and answers with a line.
#include <iostream>

#include "record/serialize.h"
#include "tasks/transcripts/normalizer.h"
#include "tasks/transcripts/transcript_scorer.h"

int main() try {
  using namespace headroom;
  for (std::string line; std::getline(std::cin, line);) {
    const Json set = Json::parse(line);
    const std::string normalizer = set["normalizer"];
    TranscriptScores scores(Parameters(Json{{"normalizer", normalizer}}));
    Json texts = Json::array();
    for (const Texts pair : set["pairs"]) {
      scores.add(std::to_string(texts.size()), pair.at(0), pair.at(1));
      texts.push_back(collect(pair, [&](const std::string& text) {
        return join(normalized_words(text, normalizer), " ");
      }));
    }
    std::cout << dump_json({{"texts", texts}, {"quality", fields::encode(scores.summarize())}})
              << '\n';
  }
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
