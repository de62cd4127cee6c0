#include "media/image/opencv_resize.h"
#include "runtime/image_input.h"

namespace headroom {

ParameterSpecs image_input_parameters() {
  using enum ValueType;
  const auto pixels = [](const char* name, const char* help) {
    return ParameterSpec{
        .name = name, .type = integer, .help = help, .min = 1, .max = max_input_side};
  };
  std::vector<std::string> filters = filter_names();
  filters.insert(filters.end(), {opencv_linear, opencv_cubic, opencv_float});
  return {
      {.name = "input_size",
       .type = integer,
       .help = "Height and width. By default the graph's, or else 224.",
       .arity = Arity::list,
       .min = 1,
       .max = max_input_side},
      {.name = "channels",
       .type = integer,
       .help = "1 or 3. By default the graph's, or else 3.",
       .min = 1,
       .max = 3},
      {.name = "layout",
       .help = "By default the graph's, or else NCHW.",
       .choices = {"NCHW", "NHWC"}},
      {.name = "resize_mode",
       .help = "crop keeps the proportions and takes the centre; stretch takes the whole picture. "
               "squash stretches before it crops, and border fits the longer side, as in timm. "
               "letterbox fits it into the centre, and pad into the top left. short_side, "
               "nearer_side and native give each picture a size of its own, "
               "scaled or as it is, and stretch it if the graph or input_size fixes the size.",
       .default_value = "crop",
       .choices = {"crop", "squash", "border", "stretch", "letterbox", "pad", "short_side",
                   "nearer_side", "native"}},
      pixels("short_side",
             "For that mode, the shorter side. For nearer_side, whichever is scaled less to get "
             "there."),
      pixels("long_side", "The most that the longer side may then be."),
      pixels("size_multiple", "A picture's own size is a multiple of this."),
      {.name = "pad_level",
       .type = integer,
       .help = "The grey of the padding. By default it is 0 after normalizing.",
       .min = 0,
       .max = 255},
      {.name = "crop_offset",
       .help = "How an odd margin is halved: as torchvision does, or as transformers does.",
       .default_value = "even",
       .choices = {"even", "down"}},
      {.name = "crop_fraction",
       .type = number,
       .help = "The share of the shorter side that the crop keeps: 0.875 is 224 of 256.",
       .default_value = 0.875,
       .min = 0.1,
       .max = 1},
      {.name = "interpolation",
       .help = "Pillow's filter; torchvision's, which rounds once; or OpenCV's, which does not "
               "antialias. opencv_float is the linear one with no rounding to 8 bits, for a "
               "float32 NCHW input.",
       .default_value = "bilinear",
       .choices = filters},
      {.name = "normalization",
       .help = "torch: 0 to 1, less ImageNet's mean, over its deviation. tf: -1 to 1. caffe: BGR, "
               "0 to 255, less the mean. unit: 0 to 1. none: 0 to 255.",
       .default_value = "torch",
       .choices = {"torch", "tf", "caffe", "unit", "none"}},
      {.name = "mean",
       .type = number,
       .help = "Replaces the normalization's mean, in its range and channel order.",
       .arity = Arity::list},
      {.name = "std",
       .type = number,
       .help = "Replaces its deviation.",
       .arity = Arity::list,
       .min = 1e-9},
      {.name = "channel_order", .help = "Replaces its channel order.", .choices = {"RGB", "BGR"}},
  };
}

}  // namespace headroom
