// The frames of a video file, or a folder of frames.
#include "data/folders.h"
#include "data/video.h"

namespace headroom {
namespace {

constexpr double folder_frame_rate = 30;

// Decodes one frame ahead, because only the decoder knows where a video ends: a coded frame may
// give no picture. Each call still pays for one frame.
class Frames {
 public:
  explicit Frames(fs::path path) : path_(std::move(path)) {}

  bool ends_before(int64_t index) const { return ended_ && index >= decoded_; }

  Image take(int64_t index) {
    ensure(index + 1 >= decoded_, "a video's frames to be decoded once, in order");
    if (!reader_) reader_ = std::make_unique<VideoReader>(path_);
    while (!ended_ && decoded_ <= index) advance();
    if (index >= decoded_)
      throw InputError("the video {} decodes to only {} frames", path_.string(), decoded_);
    Image image = reader_->image();
    advance();
    return image;
  }

 private:
  void advance() {
    ended_ = !reader_->advance();
    if (!ended_) ++decoded_;
  }

  fs::path path_;
  std::unique_ptr<VideoReader> reader_;
  int64_t decoded_ = 0;
  bool ended_ = false;
};

// A rate of -1 stands for the video's own.
double rendered_rate(const Parameters& parameters, double own) {
  const double chosen = parameters.find<double>("output_framerate").value_or(-1);
  if (chosen == -1) return own;
  if (chosen < 0.01) throw InputError("output_framerate is {}; it must be 0.01 or more", chosen);
  return chosen;
}

void read_video(const Parameters& parameters, const fs::path& file, const SampleVisitor& visit) {
  VideoReader counter(file);
  const double rate = rendered_rate(parameters, counter.frame_rate());
  const auto frames = std::make_shared<Frames>(file);
  for (int64_t index = 0; !frames->ends_before(index) && counter.skip(); ++index) {
    const Sample sample = {.name = fmt::format("frame-{:06}", index),
                           .image_id = index,
                           .decode = [frames, index] { return frames->take(index); },
                           .frame_rate = rate};
    if (!visit(sample)) return;
  }
}

// Numbers are padded, so that 9.jpg comes before 10.jpg.
std::string order_of(const std::string& name) {
  std::string key;
  for (size_t at = 0; at < name.size();) {
    const size_t end = std::min(name.find_first_not_of("0123456789", at), name.size());
    key += end > at ? fmt::format("{:0>20}", name.substr(at, end - at)) : name.substr(at, 1);
    at = std::max(end, at + 1);
  }
  return key;
}

void read_frame_folder(const Parameters& parameters, const fs::path& folder,
                       const SampleVisitor& visit) {
  std::multimap<std::string, fs::path> files;
  for_each_sorted(folder, [&](const fs::path& entry) {
    if (has_image_extension(entry)) files.emplace(order_of(entry.filename()), entry);
    return true;
  });
  for (const auto& [order, file] : files) {
    Sample sample = picture_sample(folder, file);
    sample.frame_rate = rendered_rate(parameters, folder_frame_rate);
    if (!visit(sample)) return;
  }
}

void read_video_dataset(const Parameters& parameters, const SampleVisitor& visit) {
  const fs::path root = parameters.get<std::string>("dataset_root");
  if (fs::is_directory(root)) return read_frame_folder(parameters, root, visit);
  if (!fs::is_regular_file(root))
    throw InputError("{} is not a file, and a video is read more than once", root.string());
  read_video(parameters, root, visit);
}

void prepare_video_dataset(Parameters& parameters, Progress& progress) {
  const auto location = parameters.get<std::string>("dataset_root");
  if (location.starts_with("/dev/video") || location.starts_with("/dev/v4l/")) {
    throw MachineError(
        "a benchmark does not read a camera such as {}; use `headroom flow`, or record it to a "
        "file and name that as dataset_root",
        location);
  }
  fetch_root_or_file(parameters, progress);
}

}  // namespace

DatasetType video_dataset() {
  const ParameterSpecs own = {root_parameter("A video file, or a folder of its frames."),
                              {"output_framerate", ValueType::number,
                               "The frame rate of a rendered video. By default, or at -1, it is "
                               "the input's, or 30 for a folder.",
                               between(-1, 1000)}};
  return {{"VideoDataset", "The frames of a video, in order, with no quality figure.",
           own + selection_parameters(1)},
          read_video_dataset,
          prepare_video_dataset,
          Content::pictures,
          true};
}

}  // namespace headroom
