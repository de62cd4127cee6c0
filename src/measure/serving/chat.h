// Writes a request for a streamed answer, and reads that answer, in OpenAI's API or ollama's.
#pragma once

#include "measure/serving/prompts.h"
#include "record/values.h"

namespace headroom {

struct ChatDialect {
  bool is_ollama = false;
  std::string model;
  // Servers take keys beyond OpenAI's, such as `ignore_eos`, which others refuse.
  Json extra_keys = Json::object();

  const char* path() const { return is_ollama ? "/api/chat" : "/v1/chat/completions"; }
  std::string body(const ChatPrompt& prompt, int64_t output_tokens) const;
};

// Holds what came of one request.
struct Answer {
  int64_t due_ns = 0;
  // These are the arrivals of the chunks that had a part of the output.
  std::vector<int64_t> chunks_ns;
  int64_t reasoning_chunks = 0;
  // The first chunk after the reasoning came at this time.
  Count answer_ns;
  // These are as the server counted them.
  Count prompt_tokens;
  Count cached_tokens;
  Count output_tokens;
  Count reasoning_tokens;
  long status = 0;
  // An answer is whole unless this is set.
  Text failure;
};

class AnswerReader {
 public:
  explicit AnswerReader(int64_t due_ns) : answer_{due_ns} {}

  // Takes the next bytes of the response, cut anywhere. It returns false once more are of no use.
  bool take(std::string_view bytes, long status, int64_t at_ns);
  Answer finish(long status, const std::string& transfer_failure);

 private:
  void read_line(std::string_view line, int64_t at_ns);
  void read_chunk(const Json& chunk, int64_t at_ns);

  Answer answer_;
  std::string pending_;
  int64_t last_ns_ = 0;
  bool has_ended_ = false;
};

}  // namespace headroom
