#include "ffmpeg/nvdec.h"

#include "common/library.h"

// FFmpeg's header needs only these of CUDA's, which a machine may lack.
#define CUDA_VERSION 12000
using CUcontext = struct CUctx_st*;
using CUstream = struct CUstream_st*;
extern "C" {
#include <libavutil/hwcontext.h>
#include <libavutil/hwcontext_cuda.h>
}

namespace headroom::ffmpeg {
namespace {

bool becomes_nv12(int format, int width, int height) {
  return (format == AV_PIX_FMT_YUV420P || format == AV_PIX_FMT_YUVJ420P) && width % 2 == 0 &&
         height % 2 == 0;
}

// FFmpeg asks again without CUDA if NVDEC refuses the size or the profile.
AVPixelFormat choose_format(AVCodecContext* decoder, const AVPixelFormat* offered) {
  const bool suits = becomes_nv12(decoder->sw_pix_fmt, decoder->width, decoder->height);
  for (; *offered != AV_PIX_FMT_NONE; ++offered) {
    if (*offered == AV_PIX_FMT_CUDA && suits) return *offered;
  }
  return decoder->sw_pix_fmt;
}

}  // namespace

// These standards fix every level, and the older ones leave the rounding to the decoder.
bool is_decoded_exactly(const AVCodecParameters& video) {
  const AVCodecID id = video.codec_id;
  // A stream may not have shown its format yet.
  return (id == AV_CODEC_ID_H264 || id == AV_CODEC_ID_HEVC || id == AV_CODEC_ID_VP9) &&
         (video.format == AV_PIX_FMT_NONE || becomes_nv12(video.format, video.width, video.height));
}

bool attach_nvdec(AVCodecContext& decoder, const HeadroomStream& stream) {
  if (dlopen("libnvcuvid.so.1", RTLD_NOW | RTLD_LOCAL) == nullptr) return false;
  decoder.hw_device_ctx = av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA);
  if (decoder.hw_device_ctx == nullptr) return false;
  // Left to itself, FFmpeg makes a second context, whose memory our kernels cannot read.
  auto& cuda = *static_cast<AVCUDADeviceContext*>(
      reinterpret_cast<AVHWDeviceContext*>(decoder.hw_device_ctx->data)->hwctx);
  cuda.stream = static_cast<CUstream>(stream.handle);
  const plugin::Library driver("libcuda.so.1", "no NVIDIA driver answers");
  decoder.get_format = choose_format;
  return driver.need<int(CUcontext*)>("cuCtxGetCurrent")(&cuda.cuda_ctx) == 0 &&
         av_hwdevice_ctx_init(decoder.hw_device_ctx) == 0;
}

// The matrices are those that swscale takes for the same frame.
HeadroomNv12 describe_on_gpu(const AVFrame& frame) {
  const auto [red, blue] = [&]() -> std::pair<double, double> {
    switch (frame.colorspace) {
      case AVCOL_SPC_BT709: return {0.2126, 0.0722};
      case AVCOL_SPC_FCC: return {0.30, 0.11};
      case AVCOL_SPC_SMPTE240M: return {0.212, 0.087};
      case AVCOL_SPC_BT2020_NCL:
      case AVCOL_SPC_BT2020_CL: return {0.2627, 0.0593};
      default: return {0.299, 0.114};
    }
  }();
  // FFmpeg crops a frame on a GPU only at its right and its foot.
  const auto left = static_cast<int>(frame.crop_left);
  const auto top = static_cast<int>(frame.crop_top);
  const ptrdiff_t stride = frame.linesize[0];
  return {.luma = frame.data[0] + top * stride + left,
          .chroma = frame.data[1] + top / 2 * stride + left,
          .width = frame.width - left,
          .height = frame.height - top,
          .stride = frame.linesize[0],
          .is_full_range = frame.color_range == AVCOL_RANGE_JPEG ? 1 : 0,
          .red_in_luma = red,
          .blue_in_luma = blue};
}

}  // namespace headroom::ffmpeg
