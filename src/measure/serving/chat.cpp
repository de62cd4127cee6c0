#include "measure/serving/chat.h"

#include "base/resource/digest.h"

namespace headroom {
namespace {

constexpr size_t max_line_bytes = 4 * mebibyte;
constexpr size_t max_chunks = 4'000'000;

const Json& member(const Json& object, const char* key) {
  static const Json none;
  const auto found = object.find(key);
  return found != object.end() ? *found : none;
}

bool has_text(const Json& value) {
  return value.is_string() && !value.get_ref<const std::string&>().empty();
}

void take_count(const Json& value, Count& count) {
  if (value.is_number_integer() && value >= 0 && value <= 1e9) count = value.get<int64_t>();
}

// Servers put their message at "error", at "error.message", or at the top as "message" or "detail".
std::string error_message(std::string_view text) {
  Json error;
  try {
    error = parse_json(text, "an error");
  } catch (const InputError&) {
    return one_line(trim(text).substr(0, 300));
  }
  for (const char* key : {"error", "message", "detail"}) {
    if (!member(error, key).is_null()) error = Json(member(error, key));
  }
  return one_line((error.is_string() ? error.get<std::string>() : dump_json(error)).substr(0, 300));
}

}  // namespace

std::string ChatDialect::body(const ChatPrompt& prompt, int64_t output_tokens) const {
  Json message = {{"role", "user"}, {"content", prompt.text}};
  if (!prompt.picture.empty() && is_ollama) {
    message["images"] = Json::array({base64(prompt.picture)});
  } else if (!prompt.picture.empty()) {
    message["content"] = {
        {{"type", "text"}, {"text", prompt.text}},
        {{"type", "image_url"},
         {"image_url", {{"url", "data:image/jpeg;base64," + base64(prompt.picture)}}}}};
  }
  Json request = {{"model", model}, {"messages", Json::array({message})}, {"stream", true}};
  if (is_ollama) {
    request["options"] = {{"num_predict", output_tokens}, {"temperature", 0}};
  } else {
    request.update({{"max_tokens", output_tokens},
                    {"temperature", 0},
                    {"stream_options", {{"include_usage", true}}}});
  }
  request.update(extra_keys);
  return dump_json(request);
}

bool AnswerReader::take(std::string_view bytes, long status, int64_t at_ns) {
  pending_ += bytes;
  last_ns_ = at_ns;
  if (status != 200) return pending_.size() < max_line_bytes;
  size_t start = 0;
  for (size_t end = 0; !answer_.failure && (end = pending_.find('\n', start)) != std::string::npos;
       start = end + 1)
    read_line(std::string_view(pending_).substr(start, end - start), at_ns);
  pending_.erase(0, start);
  if (pending_.size() > max_line_bytes || answer_.chunks_ns.size() > max_chunks)
    answer_.failure = "the answer has no end";
  return !answer_.failure;
}

// OpenAI's API sends server-sent events, and ollama's sends bare lines of JSON.
void AnswerReader::read_line(std::string_view line, int64_t at_ns) {
  if (line.starts_with("error:")) answer_.failure = error_message(line.substr(6));
  const bool is_data = line.starts_with("data:");
  line = trim(line.substr(is_data ? 5 : 0));
  if (line == "[DONE]") has_ended_ |= answer_.output_tokens.has_value();
  if (line.empty() || line == "[DONE]" || !(is_data || line.starts_with('{'))) return;
  try {
    const Json chunk = parse_json(line, "a chunk");
    if (!member(chunk, "error").is_null() || member(chunk, "object") == "error") {
      answer_.failure = error_message(line);
    } else {
      read_chunk(chunk, at_ns);
    }
  } catch (const InputError&) {
    answer_.failure = "a chunk is no JSON: " + one_line(line.substr(0, 60));
  }
}

void AnswerReader::read_chunk(const Json& chunk, int64_t at_ns) {
  const Json& choices = member(chunk, "choices");
  const bool has_choice = choices.is_array() && !choices.empty();
  const Json& part = has_choice ? member(choices[0], "delta") : member(chunk, "message");
  const bool answers = has_text(member(part, "content")) || !member(part, "tool_calls").empty();
  const bool reasons = any_of(std::array{"reasoning_content", "reasoning", "thinking"},
                              [&](const char* key) { return has_text(member(part, key)); });
  if (answers || reasons) answer_.chunks_ns.push_back(at_ns);
  if (reasons && !answers) ++answer_.reasoning_chunks;
  if (answers && !answer_.answer_ns) answer_.answer_ns = at_ns;

  const Json& reason =
      has_choice ? member(choices[0], "finish_reason") : member(chunk, "done_reason");
  has_ended_ |= has_text(reason) || member(chunk, "done") == true;
  if (reason == "abort" || reason == "error") answer_.failure = "the server aborted the answer";
  const Json& usage = member(chunk, "usage");
  take_count(member(usage, "prompt_tokens"), answer_.prompt_tokens);
  take_count(member(usage, "completion_tokens"), answer_.output_tokens);
  take_count(member(member(usage, "prompt_tokens_details"), "cached_tokens"),
             answer_.cached_tokens);
  take_count(member(member(usage, "completion_tokens_details"), "reasoning_tokens"),
             answer_.reasoning_tokens);
  take_count(member(chunk, "prompt_eval_count"), answer_.prompt_tokens);
  take_count(member(chunk, "eval_count"), answer_.output_tokens);
}

Answer AnswerReader::finish(long status, const std::string& transfer_failure) {
  answer_.status = status;
  if (status == 200 && !answer_.failure && transfer_failure.empty()) read_line(pending_, last_ns_);
  if (answer_.failure) return std::move(answer_);
  if (status != 200 && status != 0) {
    answer_.failure = fmt::format("HTTP {}: {}", status, error_message(pending_));
  } else if (!transfer_failure.empty()) {
    answer_.failure = transfer_failure;
  } else if (!has_ended_) {
    answer_.failure = "the stream stopped before the answer's end";
  } else if (answer_.chunks_ns.empty()) {
    answer_.failure = "the answer is empty, or was not streamed";
  }
  return std::move(answer_);
}

}  // namespace headroom
