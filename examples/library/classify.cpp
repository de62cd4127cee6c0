// Says what a model sees in a picture, and how long that takes from pixels to answer.
#include <headroom/headroom.h>

#include <iostream>

namespace api = headroom::api;

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "Usage: classify MODEL PRESET PICTURE\n";
    return 2;
  }
  api::ModelOptions options;
  options.model = argv[1];
  options.preset = argv[2];
  options.runtime = "ONNXRuntime";
  api::Model model(options);

  const api::Image picture = api::load_image(argv[3]);
  for (const api::Object& object : model.infer(picture).objects)
    std::cout << object.name << ": " << object.score << '\n';

  api::BenchmarkOptions how;
  how.duration_s = 1;
  api::benchmark([&] { model.infer(picture); }, how).save("timed");
  const api::Record record = api::Record::load("timed");
  if (const auto p50_ms = record.number("timing.p50_ms")) std::cout << "p50 " << *p50_ms << " ms\n";
  return 0;
} catch (const api::Error& error) {
  std::cerr << error.what() << '\n';
  return error.code();
}
