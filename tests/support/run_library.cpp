// run_library SCENARIO picture|audio|text INPUT...: prints what the library gives, as a line of
// JSON each. With the scenario alone, it prints the Record of the model's score.
#include <iostream>
#include <nlohmann/json.hpp>

#include "headroom/headroom.h"

namespace {

nlohmann::json describe(const headroom::api::Result& result) {
  nlohmann::json objects = nlohmann::json::array();
  for (const headroom::api::Object& one : result.objects) {
    nlohmann::json points = nlohmann::json::array();
    for (const auto& [x, y, score] : one.keypoints) points.push_back({x, y, score});
    objects.push_back({{"label", one.label},
                       {"class", one.name},
                       {"score", one.score},
                       {"box", {one.x, one.y, one.width, one.height}},
                       {"keypoints", points},
                       {"mask", one.mask.pixels}});
    if (one.span)
      objects.back().update(
          {{"start", one.span->start}, {"end", one.span->end}, {"text", one.span->text}});
  }
  return {{"objects", objects},  {"depth", result.depth},         {"features", result.features},
          {"text", result.text}, {"audio", result.audio.samples}, {"image", result.image.pixels}};
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace headroom::api;
  if (argc == 2) {
    std::cout << score({argv[1]}).json();
    return 0;
  }
  Model model({argv[1]});
  for (int i = 3; i < argc; ++i) {
    nlohmann::json line;
    try {
      std::string pieces;
      const std::string kind = argv[2];
      line = describe(kind == "picture" ? model.infer(load_image(argv[i]))
                      : kind == "audio"
                          ? model.infer_audio(load_audio(argv[i]))
                          : model.infer_text({{"text", argv[i]}},
                                             [&](const std::string& piece) { pieces += piece; }));
      line["pieces"] = pieces;
    } catch (const Error& error) {
      line = {{"error", error.code()}};
    }
    std::cout << line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
  }
  return 0;
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
