#include "ffmpeg/reader.h"
#include "ffmpeg/writer.h"
#include "headroom/stream_plugin.h"

struct HeadroomVideoReader : headroom::ffmpeg::Reader {
  using Reader::Reader;
};

struct HeadroomVideoWriter : headroom::ffmpeg::Writer {
  using Writer::Writer;
};

namespace {

using headroom::plugin::guarded;

int open_file(const char* path, HeadroomVideoReader** reader, double* frame_rate,
              HeadroomError* error) {
  return guarded(error, [&] {
    *reader = new HeadroomVideoReader(path);
    *frame_rate = (*reader)->frame_rate();
  });
}

int open_stream(const char* url, const char* transport, HeadroomPatience patience,
                HeadroomVideoReader** reader, double* frame_rate, HeadroomError* error) {
  return guarded(error, [&] {
    *reader = new HeadroomVideoReader(url, transport, patience);
    *frame_rate = (*reader)->frame_rate();
  });
}

int decode(HeadroomVideoReader* reader, HeadroomVideoFrame* frame, int32_t* found,
           HeadroomError* error) {
  return guarded(error, [&] { *found = static_cast<int32_t>(reader->decode(*frame)); });
}

int copy_pixels(HeadroomVideoReader* reader, uint8_t* pixels, HeadroomError* error) {
  return guarded(error, [&] { reader->copy_pixels(pixels); });
}

int skip(HeadroomVideoReader* reader, int32_t* found, HeadroomError* error) {
  return guarded(error, [&] { *found = static_cast<int32_t>(reader->skip()); });
}

int create_file(const char* path, int32_t width, int32_t height, double frame_rate,
                HeadroomVideoWriter** writer, HeadroomError* error) {
  return guarded(error,
                 [&] { *writer = new HeadroomVideoWriter(path, width, height, frame_rate); });
}

int encode(HeadroomVideoWriter* writer, const uint8_t* pixels, HeadroomError* error) {
  return guarded(error, [&] { writer->encode(pixels); });
}

int finish(HeadroomVideoWriter* writer, HeadroomError* error) {
  return guarded(error, [&] { writer->finish(); });
}

}  // namespace

HEADROOM_EXPORT const HeadroomVideoApi* headroom_video_plugin() {
  // Failures are reported by the calls, and the terminal is Headroom's.
  av_log_set_level(AV_LOG_QUIET);
  static const HeadroomVideoApi table = {
      .abi_version = HEADROOM_VIDEO_ABI,
      .open_file = open_file,
      .decode = decode,
      .copy_pixels = copy_pixels,
      .skip = skip,
      .close_reader = [](HeadroomVideoReader* reader) { delete reader; },
      .create_file = create_file,
      .encode = encode,
      .finish = finish,
      .close_writer = [](HeadroomVideoWriter* writer) { delete writer; }};
  return &table;
}

HEADROOM_EXPORT const HeadroomStreamApi* headroom_stream_plugin() {
  static const HeadroomStreamApi table = {
      .abi_version = HEADROOM_STREAM_ABI,
      .open_stream = open_stream,
      .take_damaged = [](HeadroomVideoReader* reader) { return reader->take_damaged(); }};
  return &table;
}

HEADROOM_EXPORT const HeadroomDecoderApi* headroom_decoder_plugin() {
  static const HeadroomDecoderApi table = {
      .abi_version = HEADROOM_DECODER_ABI,
      .suits_hardware =
          [](const HeadroomVideoReader* reader) { return reader->suits_hardware() ? 1 : 0; },
      .use_gpu =
          [](HeadroomVideoReader* reader, const HeadroomDecoderGpu* gpu) {
            bool is_used = false;
            HeadroomError ignored{};
            guarded(&ignored, [&] { is_used = reader->use_gpu(*gpu); });
            return is_used ? 1 : 0;
          },
      .find_on_gpu = [](const HeadroomVideoReader* reader,
                        HeadroomNv12* picture) { return reader->find_on_gpu(*picture) ? 1 : 0; },
      .rewind = [](HeadroomVideoReader* reader, const char* path,
                   HeadroomError* error) { return guarded(error, [&] { reader->rewind(path); }); }};
  return &table;
}
