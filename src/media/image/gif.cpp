// Public datasets hold GIFs under the name .jpg; Oxford's pets have several.
#include <gif_lib.h>

#include <algorithm>
#include <memory>

#include "media/image/codecs.h"

namespace headroom {
namespace {

int read_gif_bytes(GifFileType* gif, GifByteType* target, int count) {
  auto& rest = *static_cast<std::string_view*>(gif->UserData);
  const size_t copied = rest.copy(reinterpret_cast<char*>(target), count);
  rest.remove_prefix(copied);
  return static_cast<int>(copied);
}

[[noreturn]] void gif_failed(int code) {
  const char* text = GifErrorString(code);
  throw InputError("{}", text != nullptr ? text : "it is a damaged GIF");
}

void check(const GifFileType& gif, int result) {
  if (result == GIF_ERROR) gif_failed(gif.Error);
}

void seek_first_frame(GifFileType& gif) {
  GifRecordType record = UNDEFINED_RECORD_TYPE;
  while (record != IMAGE_DESC_RECORD_TYPE) {
    check(gif, DGifGetRecordType(&gif, &record));
    if (record == TERMINATE_RECORD_TYPE) throw InputError("it holds no picture");
    if (record != EXTENSION_RECORD_TYPE) continue;
    int code = 0;
    GifByteType* block = nullptr;
    check(gif, DGifGetExtension(&gif, &code, &block));
    while (block != nullptr) check(gif, DGifGetExtensionNext(&gif, &block));
  }
  check(gif, DGifGetImageDesc(&gif));
}

}  // namespace

Decoded decode_gif(std::string_view bytes) {
  int error = 0;
  const auto close = [](GifFileType* file) { DGifCloseFile(file, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&bytes, read_gif_bytes, &error));
  if (!gif) gif_failed(error);
  seek_first_frame(*gif);

  const GifImageDesc& frame = gif->Image;
  const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif->SColorMap;
  if (palette == nullptr) throw InputError("it has no palette");
  Image indices(std::max(gif->SWidth, frame.Left + frame.Width),
                std::max(gif->SHeight, frame.Top + frame.Height), 1);
  using Passes = std::vector<std::pair<int, int>>;
  const Passes passes = frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}};
  for (const auto& [first, step] : passes) {
    for (int y = first; y < frame.Height && frame.Width > 0; y += step) {
      check(*gif, DGifGetLine(gif.get(), indices.row(frame.Top + y) + frame.Left, frame.Width));
    }
  }

  Image image(indices.width, indices.height, 3);
  auto target = image.pixels.begin();
  for (const uint8_t index : indices.pixels) {
    const GifColorType colour =
        index < palette->ColorCount ? palette->Colors[index] : GifColorType{};
    for (const uint8_t value : {colour.Red, colour.Green, colour.Blue}) *target++ = value;
  }
  return {std::move(image), ""};
}

}  // namespace headroom
