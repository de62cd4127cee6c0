#include "media/image/opencv_resize.h"
#include "runtime/image_input.h"

namespace headroom {

ParameterSpecs image_input_parameters() {
  using enum ValueType;
  Texts filters = filter_names();
  filters.insert(filters.end(), {opencv_linear, opencv_cubic, opencv_float});
  return {
      {"input_size", list_of(integer),
       "The input's height and width. By default they are the graph's, or else 224.",
       between(1, max_input_side)},
      {"channels", integer,
       "The number of colour channels, 1 or 3. By default it is the graph's, or else 3.",
       between(1, 3)},
      {"layout", text, "The order of the input's axes. By default it is the graph's, or else NCHW.",
       one_of({"NCHW", "NHWC"})},
      {"resize_mode", text,
       "crop keeps the proportions and takes the centre; stretch takes the whole picture. "
       "squash stretches before it crops, and border fits the longer side, as in timm. "
       "letterbox fits it into the centre, and pad into the top left. short_side, "
       "nearer_side and native give each picture a size of its own, "
       "scaled or as it is, and stretch it if the graph or input_size fixes the size.",
       "crop",
       one_of({"crop", "squash", "border", "stretch", "letterbox", "pad", "short_side",
               "nearer_side", "native"})},
      {"short_side", integer,
       "The length that resize_mode short_side gives the shorter side. nearer_side gives it to the "
       "side that is nearer to it.",
       between(1, max_input_side)},
      {"long_side", integer, "The most that the longer side may be after resizing to short_side.",
       between(1, max_input_side)},
      {"size_multiple", integer,
       "If each picture keeps a size of its own, its sides are multiples of this.",
       between(1, max_input_side)},
      {"pad_level", integer, "The grey of the padding. By default it is 0 after normalizing.",
       between(0, 255)},
      {"crop_offset", text,
       "How a crop halves an odd margin. even rounds as torchvision does, and down as transformers "
       "does.",
       "even", one_of({"even", "down"})},
      {"crop_fraction", number,
       "The share of the shorter side that the crop keeps: 0.875 is 224 of 256.", 0.875,
       between(0.1, 1)},
      {"interpolation", text,
       "Pillow's filter; torchvision's, which rounds once; or OpenCV's, which does not "
       "antialias. opencv_float is the linear one with no rounding to 8 bits, for a "
       "float32 NCHW input.",
       "bilinear", one_of(filters)},
      {"normalization", text,
       "torch: 0 to 1, less ImageNet's mean, over its deviation. tf: -1 to 1. caffe: BGR, "
       "0 to 255, less the mean. unit: 0 to 1. none: 0 to 255.",
       "torch", one_of({"torch", "tf", "caffe", "unit", "none"})},
      {"mean", list_of(number),
       "Replaces the normalization's mean, in its range and channel order."},
      {"std", list_of(number), "Replaces the normalization's standard deviation.", at_least(1e-9)},
      {"channel_order", text, "Replaces the normalization's channel order.",
       one_of({"RGB", "BGR"})},
  };
}

}  // namespace headroom
