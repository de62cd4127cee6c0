// Stands in for a Jetson's nvvidconv, which moves NV12 into NVMM and out of it.
// STAND_IN_NVMM_FORMAT sets the surfaces' colour format, and with STAND_IN_NVMM_BLOCKS they are in
// blocks.
#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "cuda/nvmm_api.h"

namespace {

using headroom::nvmm::Buffer;
using headroom::nvmm::ColourFormat;
using headroom::nvmm::Surface;

struct Allocation {
  Surface surface{};
  Buffer buffer{};
  std::vector<uint8_t> planes;
};

constexpr const char* both_memories =
    "video/x-raw(memory:NVMM),format=NV12; video/x-raw,format=NV12";

GstCaps* other_caps(GstBaseTransform* /*self*/, GstPadDirection /*direction*/, GstCaps* caps,
                    GstCaps* filter) {
  GstCaps* both = gst_caps_new_empty();
  for (const char* memory : {"memory:NVMM", "memory:SystemMemory"}) {
    for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
      gst_caps_append_structure_full(both, gst_structure_copy(gst_caps_get_structure(caps, index)),
                                     gst_caps_features_from_string(memory));
    }
  }
  if (filter == nullptr) return both;
  GstCaps* allowed = gst_caps_intersect(both, filter);
  gst_caps_unref(both);
  return allowed;
}

void copy_rows(uint8_t* to, size_t to_pitch, const uint8_t* from, size_t from_pitch,
               const GstVideoInfo& info) {
  for (int row = 0; row < info.height * 3 / 2; ++row)
    std::memcpy(to + row * to_pitch, from + row * from_pitch, info.width);
}

GstBuffer* into_nvmm(const uint8_t* pixels, const GstVideoInfo& info) {
  const char* format = std::getenv("STAND_IN_NVMM_FORMAT");
  const bool in_blocks = std::getenv("STAND_IN_NVMM_BLOCKS") != nullptr;
  const uint32_t pitch = info.width + (in_blocks ? 0 : 40);
  auto* own = new Allocation{.planes = std::vector<uint8_t>(size_t{2} * pitch * info.height)};
  own->surface.buffers = &own->buffer;
  own->buffer = {.width = static_cast<uint32_t>(info.width),
                 .height = static_cast<uint32_t>(info.height),
                 .pitch = pitch,
                 .format = static_cast<ColourFormat>(format != nullptr ? std::stoi(format) : 6),
                 .layout = in_blocks ? 1 : 0,
                 .data = own->planes.data(),
                 .pitches = {pitch, pitch},
                 .offsets = {0, pitch * info.height}};
  copy_rows(own->planes.data(), pitch, pixels, info.stride[0], info);
  return gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, &own->surface, sizeof(Surface), 0,
                                     sizeof(Surface), own,
                                     [](void* freed) { delete static_cast<Allocation*>(freed); });
}

GstBuffer* out_of_nvmm(const uint8_t* surface, const GstVideoInfo& info) {
  const Buffer& buffer = *reinterpret_cast<const Surface*>(surface)->buffers;
  auto* pixels = static_cast<uint8_t*>(g_malloc0(info.size));
  copy_rows(pixels, info.stride[0], static_cast<const uint8_t*>(buffer.data), buffer.pitch, info);
  return gst_buffer_new_wrapped(pixels, info.size);
}

GstFlowReturn convert(GstBaseTransform* self, GstBuffer* input, GstBuffer** output) {
  if (gst_base_transform_is_passthrough(self) == TRUE) {
    *output = input;
    return GST_FLOW_OK;
  }
  GstCaps* caps = gst_pad_get_current_caps(self->srcpad);
  GstVideoInfo info;
  gst_video_info_from_caps(&info, caps);
  const bool enters =
      gst_caps_features_contains(gst_caps_get_features(caps, 0), "memory:NVMM") != 0;
  gst_caps_unref(caps);
  GstMapInfo mapped;
  gst_buffer_map(input, &mapped, GST_MAP_READ);
  *output = enters ? into_nvmm(mapped.data, info) : out_of_nvmm(mapped.data, info);
  gst_buffer_unmap(input, &mapped);
  gst_buffer_copy_into(*output, input, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  return GST_FLOW_OK;
}

void describe_class(void* type, void* /*data*/) {
  auto* element = static_cast<GstElementClass*>(type);
  gst_element_class_set_static_metadata(element, "nvvidconv", "Filter", "A stand-in", "Headroom");
  GstCaps* caps = gst_caps_from_string(both_memories);
  for (const auto& [name, direction] : {std::pair{"sink", GST_PAD_SINK}, {"src", GST_PAD_SRC}})
    gst_element_class_add_pad_template(element,
                                       gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps));
  gst_caps_unref(caps);
  auto* transform = static_cast<GstBaseTransformClass*>(type);
  transform->passthrough_on_same_caps = TRUE;
  transform->transform_caps = other_caps;
  transform->prepare_output_buffer = convert;
  transform->transform = [](GstBaseTransform*, GstBuffer*, GstBuffer*) { return GST_FLOW_OK; };
}

gboolean add_element(GstPlugin* plugin) {
  const GType type = g_type_register_static_simple(GST_TYPE_BASE_TRANSFORM, "StandInNvvidconv",
                                                   sizeof(GstBaseTransformClass), describe_class,
                                                   sizeof(GstBaseTransform), nullptr, {});
  return gst_element_register(plugin, "nvvidconv", GST_RANK_NONE, type);
}

}  // namespace

#define PACKAGE "headroom"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, stand_in_nvvidconv, "A stand-in",
                  add_element, "1", "unknown", PACKAGE, PACKAGE)
