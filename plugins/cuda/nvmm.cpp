#include "cuda/nvmm.h"

#include <memory>

#include "common/cuda_driver.h"
#include "cuda/nvmm_api.h"

namespace headroom::plugin {
namespace {

void describe_colours(nvmm::ColourFormat format, HeadroomNv12& picture) {
  const auto set = [&](double red, double blue) {
    picture.red_in_luma = red;
    picture.blue_in_luma = blue;
    picture.is_full_range = format == nvmm::nv12_601_full || format == nvmm::nv12_709_full ? 1 : 0;
  };
  switch (format) {
    case nvmm::nv12_601:
    case nvmm::nv12_601_full: return set(0.299, 0.114);
    case nvmm::nv12_709:
    case nvmm::nv12_709_full: return set(0.2126, 0.0722);
    case nvmm::nv12_2020: return set(0.2627, 0.0593);
    default: break;
  }
  throw std::runtime_error("a frame in NVMM has the colour format " + std::to_string(format) +
                           ", which is not NV12");
}

const Library& surface_library() {
  static const Library library("libnvbufsurface.so", "frames in NVMM need a Jetson");
  return library;
}

struct Unmap {
  void operator()(nvmm::Surface* surface) const {
    HEADROOM_NEED(surface_library(), NvBufSurfaceUnMapEglImage)(surface, 0);
  }
  void operator()(CUgraphicsResource resource) const {
    CU_FUNCTION(cuGraphicsUnregisterResource)(resource);
  }
};

}  // namespace

void copy_nvmm(const HeadroomStream& stream, const void* surface, void* planes,
               HeadroomNv12& picture) {
  auto* const map = HEADROOM_NEED(surface_library(), NvBufSurfaceMapEglImage);
  auto* own = static_cast<nvmm::Surface*>(const_cast<void*>(surface));
  const nvmm::Buffer& buffer = *own->buffers;
  const auto width = static_cast<size_t>(picture.width);
  const auto height = static_cast<size_t>(picture.height);
  if (buffer.width < width || buffer.height < height || width % 2 != 0 || height % 2 != 0)
    throw std::runtime_error("a frame in NVMM has odd sides, or is smaller than its caps say");
  describe_colours(buffer.format, picture);
  picture.luma = static_cast<const uint8_t*>(planes);
  picture.chroma = picture.luma + width * height;
  picture.stride = picture.width;

  if (map(own, 0) != 0) throw std::runtime_error("a frame in NVMM cannot be mapped for CUDA");
  const std::unique_ptr<nvmm::Surface, Unmap> mapped(own);
  CUgraphicsResource resource = nullptr;
  CU(cuGraphicsEGLRegisterImage, &resource, buffer.egl_image, CU_GRAPHICS_MAP_RESOURCE_FLAGS_NONE);
  const std::unique_ptr<CUgraphicsResource_st, Unmap> registered(resource);
  nvmm::EglFrame frame{};
  CU(cuGraphicsResourceGetMappedEglFrame, &frame, resource, 0, 0);
  auto* const queue = static_cast<CUstream>(stream.handle);
  for (const size_t plane : {0, 1}) {
    CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                       .dstMemoryType = CU_MEMORYTYPE_DEVICE};
    if (frame.type == nvmm::EglFrame::in_arrays) {
      copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
      copy.srcArray = static_cast<CUarray>(frame.planes.at(plane));
    } else {
      copy.srcDevice = reinterpret_cast<CUdeviceptr>(frame.planes.at(plane));
      copy.srcPitch = buffer.pitches.at(plane);
    }
    copy.dstDevice = reinterpret_cast<CUdeviceptr>(plane == 0 ? picture.luma : picture.chroma);
    copy.dstPitch = copy.WidthInBytes = width;
    copy.Height = height >> plane;
    CU(cuMemcpy2DAsync, &copy, queue);
  }
  CU(cuStreamSynchronize, queue);
}

}  // namespace headroom::plugin
