#include "data/video.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/output_files.h"
#include "base/plugin.h"
#include "base/secrets.h"
#include "base/text.h"
#include "hardware/software/plugin_builder.h"
#include "media/image/orientation.h"

namespace headroom {
namespace {

const HeadroomVideoApi& api() {
  static const auto& table = *static_cast<const HeadroomVideoApi*>(
      load_or_build_plugin("ffmpeg", "headroom_video_plugin", HEADROOM_VIDEO_ABI));
  return table;
}

const HeadroomStreamApi& stream_api() {
  static const auto& table = *static_cast<const HeadroomStreamApi*>(
      load_or_build_plugin("ffmpeg", "headroom_stream_plugin", HEADROOM_STREAM_ABI));
  return table;
}

const HeadroomDecoderApi& decoder_api() {
  static const auto& table = *static_cast<const HeadroomDecoderApi*>(
      load_or_build_plugin("ffmpeg", "headroom_decoder_plugin", HEADROOM_DECODER_ABI));
  return table;
}

template <typename... Args>
void call_on(std::string_view verb, const fs::path& path, Args... args) {
  try {
    call_plugin(args...);
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("cannot {} the video {}: {}", verb, path.string(), error.what()));
  }
}

// Codecs halve the colour's resolution, so they need even sides.
Size even(Size size) { return {size.width + size.width % 2, size.height + size.height % 2}; }

Image fitted(Image image, Size size) {
  const Size own = even({image.width, image.height});
  if (own.width != size.width || own.height != size.height) {
    const double scale = std::min(static_cast<double>(size.width) / image.width,
                                  static_cast<double>(size.height) / image.height);
    const auto side = [&](int length) {
      return std::max(1, static_cast<int>(std::lround(length * scale)));
    };
    image = resize(image, {side(image.width), side(image.height)}, "bilinear");
  }
  if (image.width == size.width && image.height == size.height) return image;
  Image canvas(size.width, size.height, 3);
  const ptrdiff_t left = (size.width - image.width) / 2;
  const int top = (size.height - image.height) / 2;
  for (int y = 0; y < image.height; ++y) {
    std::copy_n(image.row(y), 3 * image.width, canvas.row(top + y) + 3 * left);
  }
  return canvas;
}

}  // namespace

bool has_video_extension(const fs::path& path) {
  constexpr std::array<std::string_view, 22> extensions = {
      ".mp4",  ".m4v",  ".mov",  ".3gp",  ".mkv",   ".webm", ".avi", ".mpg",
      ".mpeg", ".ts",   ".mts",  ".m2ts", ".flv",   ".wmv",  ".ogv", ".y4m",
      ".ivf",  ".h264", ".h265", ".hevc", ".mjpeg", ".mxf"};
  return contains(extensions, extension_of(path));
}

VideoReader::VideoReader(fs::path path)
    : path_(std::move(path)), reader_(nullptr, api().close_reader) {
  HeadroomVideoReader* reader = nullptr;
  call_on("read", path_, api().open_file, path_.c_str(), &reader, &frame_rate_);
  reader_.reset(reader);
}

VideoReader::VideoReader(const std::string& url, const std::string& transport,
                         HeadroomPatience patience)
    : path_(redact(url)), reader_(nullptr, api().close_reader) {
  HeadroomVideoReader* reader = nullptr;
  call_on("read", path_, stream_api().open_stream, url.c_str(), transport.c_str(), patience,
          &reader, &frame_rate_);
  reader_.reset(reader);
}

int64_t VideoReader::take_damaged() { return stream_api().take_damaged(reader_.get()); }

bool VideoReader::suits_hardware() const {
  return decoder_api().suits_hardware(reader_.get()) != 0;
}

bool VideoReader::use_gpu(const HeadroomDecoderGpu& gpu) {
  return decoder_api().use_gpu(reader_.get(), &gpu) != 0;
}

std::optional<HeadroomNv12> VideoReader::find_on_gpu() const {
  HeadroomNv12 picture{};
  if (decoder_api().find_on_gpu(reader_.get(), &picture) == 0) return {};
  return picture;
}

bool VideoReader::advance() {
  int32_t found = 0;
  call_on("read", path_, api().decode, reader_.get(), &frame_, &found);
  return found != 0;
}

Image VideoReader::image() {
  Image stored(frame_.width, frame_.height, 3);
  call_on("read", path_, api().copy_pixels, reader_.get(), stored.pixels.data());
  return turn_upright(std::move(stored), frame_.orientation);
}

void VideoReader::rewind() {
  call_on("read", path_, decoder_api().rewind, reader_.get(), path_.c_str());
}

bool VideoReader::skip() {
  int32_t found = 0;
  call_on("read", path_, api().skip, reader_.get(), &found);
  return found != 0;
}

VideoWriter::VideoWriter(const fs::path& path, double frame_rate, Appears appears)
    : path_(fs::absolute(path)), frame_rate_(frame_rate), writer_(nullptr, api().close_writer) {
  make_folders(path_.parent_path());
  if (appears == Appears::when_whole)
    draft_ = std::make_unique<TemporaryFolder>(path_.parent_path());
}

void VideoWriter::add(const Image& image) {
  if (!writer_) {
    ensure(!has_ended_, "no frame after a video's end");
    size_ = even({image.width, image.height});
    const fs::path file = draft_ ? draft_->path() / path_.filename() : path_;
    HeadroomVideoWriter* writer = nullptr;
    call_on("write", path_, api().create_file, file.c_str(), size_.width, size_.height, frame_rate_,
            &writer);
    writer_.reset(writer);
  }
  const Image frame = fitted(with_channels(image, 3), size_);
  call_on("write", path_, api().encode, writer_.get(), frame.pixels.data());
}

void VideoWriter::finish() {
  if (writer_) {
    call_on("write", path_, api().finish, writer_.get());
    writer_.reset();
    if (draft_) move_into_place(draft_->path() / path_.filename(), path_);
  }
  has_ended_ = true;
  draft_.reset();
}

}  // namespace headroom
