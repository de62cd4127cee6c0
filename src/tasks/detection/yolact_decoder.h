// YOLACT: offsets from its priors, or the objects of a graph that has NMS inside.
#pragma once

#include "tasks/detection/decoder.h"

namespace headroom {

ParameterSpecs yolact_parameters();
std::unique_ptr<Decoder> make_yolact_decoder(const Parameters& parameters);

}  // namespace headroom
