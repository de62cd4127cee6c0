#include "measure/serving/prompts.h"

#include "media/image/image.h"
#include "record/values.h"

namespace headroom {
namespace {

constexpr size_t max_prompt_bytes = 256 * mebibyte;

constexpr std::string_view common_words =
    "air back bank bed bird boat book box bridge car case cat child city cloud day dog door earth "
    "end eye face farm field fire fish floor food friend game garden glass gold hand head hill "
    "home "
    "horse house island key king lake land leaf letter life light line man map market moon morning "
    "music name night number paper park people picture place plant rain river road rock room "
    "school "
    "sea ship sky snow song sound star stone story street sun table time town train tree village "
    "voice wall water way wheel wind window winter woman wood word work world year";

ChatPrompt read_json_prompt(const std::string& line, const std::string& where,
                            const fs::path& folder) {
  const Json entry = parse_json(line, where);
  if (!entry.is_object() || !entry.contains("prompt") || !entry["prompt"].is_string() ||
      trim(entry["prompt"].get<std::string>()).empty())
    throw InputError("{}: it needs a text as \"prompt\"", where);
  ChatPrompt prompt{entry["prompt"]};
  const Json picture = entry.value("image", Json());
  if (picture.is_null()) return prompt;
  if (!picture.is_string()) throw InputError("{}: \"image\" takes the path of one picture", where);
  prompt.picture = encode_jpeg(with_channels(load_image(folder / picture.get<std::string>()), 3));
  return prompt;
}

Image gradient_of_size(const std::string& size) {
  const Texts sides = split(lower(size), 'x');
  const Count width = parse_integer(trim(sides[0]));
  const Count height = parse_integer(trim(sides.back()));
  if (sides.size() != 2 || !(std::min(width, height) >= 16) || std::max(width, height) > 8192)
    throw InputError("picture_size takes WIDTHxHEIGHT, each from 16 to 8192, and not '{}'", size);
  Image image(width.value(), height.value(), 3);
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < 3 * image.width; ++x)
      image.row(y)[x] =
          static_cast<uint8_t>(x % 3 == 0 ? 85 * x / image.width : 255 * y / image.height);
  }
  return image;
}

}  // namespace

std::vector<ChatPrompt> read_prompts(const fs::path& file) {
  const std::string content = read_file(file, max_prompt_bytes);
  if (contains(content, std::string_view("\0", 1)))
    throw InputError("{} is no text in UTF-8; save it as that", file.string());
  const std::string text =
      replace_all(replace_all(std::string(without_bom(content)), "\r\n", "\n"), "\r", "\n");
  const bool is_json = extension_of(file).starts_with(".json") || trim(text).starts_with("{\"");
  std::vector<ChatPrompt> prompts;
  size_t bytes = 0;
  int64_t number = 0;
  for (const std::string& line : split(text, '\n')) {
    ++number;
    if (trim(line).empty()) continue;
    prompts.push_back(is_json ? read_json_prompt(line, fmt::format("{}:{}", file.string(), number),
                                                 file.parent_path())
                              : ChatPrompt{std::string(trim(line))});
    bytes += prompts.back().picture.size();
    if (bytes > max_prompt_bytes)
      throw InputError("the pictures of {} are over the limit of {} MiB", file.string(),
                       max_prompt_bytes / mebibyte);
  }
  if (prompts.empty()) throw InputError("{} has no prompt", file.string());
  return prompts;
}

PromptSource::PromptSource(const Parameters& server, std::vector<ChatPrompt> given)
    : given_(std::move(given)), may_repeat_(server.get<bool>("prefix_cache")) {
  if (const Text size = server.find<std::string>("picture_size"))
    made_up_picture_ = encode_jpeg(gradient_of_size(*size));
}

std::string PromptSource::random_words(int64_t count) {
  static const Texts vocabulary = words(common_words);
  std::string text;
  while (count-- > 0) text += vocabulary[random_() % vocabulary.size()] + " ";
  return text;
}

ChatPrompt PromptSource::next(int64_t word_count) {
  constexpr int64_t marking_words = 4;
  if (may_repeat_) random_.seed(0);  // NOLINT(cert-msc51-cpp): these prompts are meant to be alike.
  ChatPrompt prompt = makes_up()
                          ? ChatPrompt{random_words(word_count) + "\nWrite a very long story."}
                          : given_[count_++ % given_.size()];
  if (prompt.picture.empty()) prompt.picture = made_up_picture_;
  if (may_repeat_) return prompt;
  if (!makes_up()) prompt.text.insert(0, "(" + random_words(marking_words) + ")\n");
  if (prompt.picture.empty()) return prompt;
  // Servers also keep what their encoder made of a picture, so one corner is painted anew.
  Image image = decode_image(prompt.picture);
  for (int y = 0; y < std::min(image.height, 8); ++y)
    std::generate_n(image.row(y), image.channels * std::min(image.width, 8),
                    [&] { return static_cast<uint8_t>(random_()); });
  prompt.picture = encode_jpeg(image);
  return prompt;
}

}  // namespace headroom
