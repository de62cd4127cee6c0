// DETR: a class and a box for each query, with no NMS.
#pragma once

#include "tasks/detection/decoder.h"

namespace headroom {

ParameterSpecs detr_parameters();
std::unique_ptr<Decoder> make_detr_decoder(const Parameters& parameters);

}  // namespace headroom
