// Sources that read a folder, a text or a dataset.
#include "base/interrupt.h"
#include "base/resource/cache.h"
#include "base/text.h"
#include "data/dataset.h"
#include "data/folders.h"
#include "flow/nodes/playback.h"
#include "flow/nodes/types.h"

namespace headroom::flow {
namespace {

constexpr size_t most_text_bytes = 64 * mebibyte;

void read_folder(const NodeSetup& setup, const Emit& emit) {
  const Block frames = dataset_at(video_dataset(), setup.parameters.get<std::string>("path"));
  video_dataset().read(frames.parameters, [&](const Sample& sample) {
    Frame frame;
    try {
      frame = frame_of(sample);
    } catch (const InputError& error) {
      setup.skip_malformed(error.what());
      return !setup.context.is_stopping();
    }
    return emit(std::move(frame));
  });
}

void read_text_file(const NodeSetup& setup, const Emit& emit) {
  const fs::path path = setup.parameters.get<std::string>("path");
  for (const std::string& line : read_text_lines(path, most_text_bytes)) {
    const std::string text(trim(line));
    if (!text.empty() &&
        !emit(frame_of(Sample{.name = path.filename(), .inputs = {text_value, text}})))
      return;
  }
}

void read_dataset(const NodeSetup& setup, const Emit& emit) {
  const auto selection = std::make_shared<const Selection>(
      setup.dataset.value(), setup.parameters.find<int64_t>("limit"), setup.in_sequence);
  selection->for_each([&](const Sample& sample) {
    Frame frame = frame_of(sample);
    frame.dataset = selection;
    return emit(std::move(frame));
  });
}

// A video's frames are as large as its first, and any file may differ from the others.
std::vector<Size> sizes_of(const std::function<void(const SampleVisitor&)>& read) {
  std::vector<Size> sizes;
  read([&](const Sample& sample) {
    throw_if_interrupted();
    try {
      const Size size = load_sample(sample).inputs.get<SharedImage>(image_value).size();
      if (!contains(sizes, size)) sizes.push_back(size);
    } catch (const InputError&) {
      return true;  // The flow will deal with a damaged picture.
    }
    return !sample.file.empty();
  });
  return sizes;
}

bool holds_bag(const fs::path& path) {
  const auto is_bag = [](const fs::path& file) {
    return extension_of(file) == ".mcap" || file.extension() == ".db3";
  };
  return is_bag(path) || any_of(entries_of(path), is_bag);
}

}  // namespace

NodeType folder_source() {
  NodeType type = recording({"ImageFolder",
                             "The pictures in a folder, in the order of their names and numbers.",
                             {required_text("path", "The folder.", ValueType::location)}},
                            read_folder);
  type.prepare = [](Parameters& parameters, Progress& progress) {
    const fs::path folder =
        fetch_folder(parse_resource(parameters.get<std::string>("path")), progress);
    if (none_of(entries_of(folder), has_image_extension))
      throw InputError("{} holds no pictures", folder.string());
    parameters.set("path", folder);
  };
  type.frame_sizes = [](const Parameters& parameters, const auto&) {
    const Block frames = dataset_at(video_dataset(), parameters.get<std::string>("path"));
    return sizes_of(std::bind_front(video_dataset().read, frames.parameters));
  };
  return type;
}

NodeType text_file_source() {
  NodeType type = recording({"TextFile",
                             "A frame for each line of a text.",
                             {required_text("path", "A file in UTF-8.", ValueType::location)}},
                            read_text_file);
  type.gives = giving({text_value, ValueKind::text});
  type.prepare = [](Parameters& parameters, Progress& progress) {
    const fs::path file = fetch_file(parse_resource(parameters.get<std::string>("path")), progress);
    read_text_lines(file, most_text_bytes);
    parameters.set("path", file);
  };
  return type;
}

NodeType dataset_source() {
  NodeType type =
      recording({"DatasetSource",
                 "The samples of a scenario's `dataset`, which its parameters also "
                 "hold, for a Score.",
                 {{"limit", ValueType::integer,
                   "Take at most this many samples, from all over the dataset.", at_least(1)}}},
                read_dataset);
  type.reads_dataset = true;
  type.frame_sizes = [](const Parameters& /*own*/, const std::optional<Block>& dataset) {
    const Selection all(dataset.value(), {});
    return sizes_of([&](const SampleVisitor& visit) { all.for_each(visit); });
  };
  return type;
}

Block source_for(const std::string& location) {
  const std::string plain = lower(location);
  if (plain.starts_with("rtsp://") || plain.starts_with("rtsps://"))
    return node_block("RTSP", {{"url", location}});
  if (fs::is_character_file(location) || location.starts_with("/dev/v"))
    return node_block("Camera", {{"device", location}});
  if (!fs::exists(location)) {
    if (parse_integer(location)) return node_block("Camera", {{"device", "/dev/video" + location}});
    if (contains(location, "!")) return node_block("GStreamerSource", {{"pipeline", location}});
    if (plain == "pattern") return node_block("TestPattern", Json::object());
    if (plain == "microphone") return node_block("Microphone", Json::object());
    if (plain.starts_with("hw:") || plain.starts_with("plughw:"))
      return node_block("Microphone", {{"device", location}});
  }
  if (has_audio_extension(location)) return node_block("AudioFile", {{"path", location}});
  if (extension_of(location) == ".txt") return node_block("TextFile", {{"path", location}});
  return node_block(holds_bag(location)          ? "ROS2Bag"
                    : fs::is_directory(location) ? "ImageFolder"
                                                 : "Video",
                    {{"path", location}});
}

}  // namespace headroom::flow
