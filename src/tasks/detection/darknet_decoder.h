// The grids of Darknet's YOLOv4, before their activations.
#pragma once

#include "tasks/detection/decoder.h"

namespace headroom {

ParameterSpecs darknet_parameters();
std::unique_ptr<Decoder> make_darknet_decoder(const Parameters& parameters);

}  // namespace headroom
