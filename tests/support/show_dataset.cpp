// Shows the Python tests what a dataset's reader gives, and writes videos for them.
//   show_dataset TYPE PARAMETERS [FOLDER]   JSON of each sample; its pictures or sound go into
//   FOLDER show_dataset guess LOCATION show_dataset write VIDEO RATE PICTURE...
#include <iostream>

#include "data/dataset.h"
#include "data/video.h"

namespace headroom {
namespace {

struct Notes : Progress {
  void note(std::string_view message) override { lines.push_back(message); }
  Json lines = Json::array();
};

Json describe(const Annotation& object) {
  Json json = {{"label", object.label},
               {"box", {object.box.x, object.box.y, object.box.width, object.box.height}},
               {"area", object.area},
               {"crowd", object.crowd},
               {"runs", object.mask.runs},
               {"keypoints", Json::array()}};
  for (const Keypoint& point : object.keypoints)
    json["keypoints"].push_back({point.x, point.y, point.score});
  return json;
}

Json describe(const Truth& truth) {
  Json json = {{"objects", Json::array()},
               {"has_masks", truth.has_masks},
               {"keypoint_count", truth.keypoint_count},
               {"verified", truth.verified ? Json(*truth.verified) : Json()},
               {"depth", truth.depth.values}};
  for (const Annotation& object : truth.objects) json["objects"].push_back(describe(object));
  if (!truth.categories) return json;
  for (const auto& [number, name] : *truth.categories) json["names"].push_back(name);
  return json;
}

// The samples go into `file` at 16 kHz, if that has a folder.
Json describe_recording(const Sample& sample, const fs::path& file) {
  const Audio audio = load_sample(sample).inputs.get<Audio>(audio_value);
  if (file.has_parent_path()) {
    const std::vector<float> values = resample(audio, 16000).samples;
    write_atomically(file,
                     {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }
  return {{"name", sample.name},
          {"text", sample.transcript ? Json(*sample.transcript) : Json()},
          {"rate", audio.sample_rate},
          {"seconds", audio.seconds()}};
}

Json read_dataset(const std::string& name, const std::string& given, const fs::path& folder) {
  Block block{name, {}};
  block.parameters =
      read_parameters(type_of(dataset_types(), block).parameters, parse_value(given, "test"), name);
  Notes notes;
  prepare_dataset(block, notes);
  const DatasetType& type = type_of(dataset_types(), block);
  const Parameters& parameters = block.parameters;
  int64_t count = 0;
  type.read(parameters, [&](const Sample& /*sample*/) { return ++count > 0; });

  Json samples = Json::array();
  type.read(parameters, [&](const Sample& sample) {
    if (sample.recording) {
      samples.push_back(describe_recording(sample, folder / fmt::format("{}.f32", samples.size())));
      return true;
    }
    const Image image = load_sample(sample).image();
    if (!folder.empty())
      write_atomically(folder / fmt::format("{}.png", samples.size()), encode_png(image));
    Json json = sample.truth ? describe(sample.truth({image.width, image.height})) : Json::object();
    json["name"] = sample.name;
    json["id"] = sample.image_id;
    if (sample.frame_rate) json["frame_rate"] = *sample.frame_rate;
    samples.push_back(std::move(json));
    return true;
  });
  return {{"count", count}, {"notes", notes.lines}, {"samples", samples}};
}

Json answer(const std::vector<std::string>& words) {
  if (words.at(0) == "guess") {
    const auto guess = guess_dataset(words.at(1));
    return guess ? Json::array({guess->first, guess->second}) : Json();
  }
  if (words[0] != "write")
    return read_dataset(words[0], words.at(1), words.size() > 2 ? words[2] : "");
  VideoWriter video(words.at(1), std::stod(words.at(2)), VideoWriter::Appears::when_whole);
  for (size_t i = 3; i < words.size(); ++i) video.add(load_image(words[i]));
  video.finish();
  return {};
}

}  // namespace
}  // namespace headroom

int main(int count, char** arguments) {
  try {
    std::cout << headroom::dump_json(headroom::answer({arguments + 1, arguments + count})) << '\n';
  } catch (const std::exception& exception) {
    std::cerr << exception.what() << '\n';
    return static_cast<int>(headroom::as_error(exception).code());
  }
}
