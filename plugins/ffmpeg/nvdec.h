// NVIDIA's video decoder, through FFmpeg. It works in the caller's CUDA context and stream.
#pragma once

#include "ffmpeg/library.h"
#include "headroom/decoder_plugin.h"

namespace headroom::ffmpeg {

bool is_decoded_exactly(const AVCodecParameters& video);

// Has a decoder that is not yet open use NVDEC. Returns false if FFmpeg or the machine lacks it.
bool attach_nvdec(AVCodecContext& decoder, const HeadroomStream& stream);

HeadroomNv12 describe_on_gpu(const AVFrame& frame);

}  // namespace headroom::ffmpeg
