// Makes the prompts that a server is sent.
#pragma once

#include <random>

#include "base/files.h"
#include "base/parameters.h"

namespace headroom {

struct ChatPrompt {
  std::string text;
  // This is a JPEG file, or empty.
  std::string picture = {};
};

// Reads a text with a prompt on each line, or JSON Lines.
std::vector<ChatPrompt> read_prompts(const fs::path& file);

// Unless the `server` block allows a prefix cache, no two prompts start alike and no two pictures
// are the same, also from one run to the next.
class PromptSource {
 public:
  // With no `given` prompts, it makes them up.
  PromptSource(const Parameters& server, std::vector<ChatPrompt> given);

  bool makes_up() const { return given_.empty(); }
  // A made-up prompt has so many words, each of which is one token to most models.
  ChatPrompt next(int64_t word_count);

 private:
  std::string random_words(int64_t count);

  std::vector<ChatPrompt> given_;
  bool may_repeat_;
  std::string made_up_picture_;
  std::mt19937_64 random_{std::random_device()()};
  size_t count_ = 0;
};

}  // namespace headroom
