#include "tasks/gallery.h"

#include "base/output_files.h"
#include "base/resource/digest.h"
#include "data/video.h"

namespace headroom {
namespace {

constexpr size_t max_pictures = 6;
constexpr int longest_side = 720;
constexpr double usual_frame_rate = 5;

}  // namespace

Picture make_picture(std::string name, std::string caption, const Image& image) {
  return {std::move(name), std::move(caption), base64(encode_jpeg(shrink(image, longest_side)))};
}

Gallery::Gallery(Text render) : render_(std::move(render)) {}

Gallery::~Gallery() = default;

void Gallery::add(const Sample& sample, const std::string& caption,
                  const std::function<Image()>& draw) {
  // Neighbouring frames look alike, so of a video those at 0, 1, 3, 7, ... times four are shown.
  const int64_t index = count_++;
  const bool shown = pictures_.size() < max_pictures &&
                     (!sample.frame_rate || index == 4 * ((int64_t{1} << pictures_.size()) - 1));
  if (!shown && !render_) return;
  const Image image = draw();
  if (shown) pictures_.push_back(make_picture(sample.name, caption, image));
  if (!render_) return;
  if (!has_video_extension(*render_)) {
    // Numbered, since names repeat from folder to folder.
    const std::string stem = fs::path(sample.name).stem().string().substr(0, 100);
    write_output(fs::path(*render_) / fmt::format("{:06}-{}.png", index, stem),
                 [&](const fs::path& draft) { write_atomically(draft, encode_png(image)); });
    return;
  }
  if (!video_)
    video_ = std::make_unique<VideoWriter>(*render_, sample.frame_rate.value_or(usual_frame_rate),
                                           VideoWriter::Appears::when_whole);
  video_->add(image);
}

void Gallery::report(Outputs& outputs) const {
  outputs.pictures = pictures_;
  if (render_ && count_ > 0) outputs.files.push_back(*render_);
}

void Gallery::finish() {
  if (video_) video_->finish();
}

}  // namespace headroom
