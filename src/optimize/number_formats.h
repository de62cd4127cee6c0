// Tells which quantized formats a target computes in, and how they are made for it.
#pragma once

#include "optimize/plan.h"
#include "optimize/target.h"
#include "tasks/model_setup.h"

namespace headroom {

// Returns those of int8, fp8 and nvfp4 that the target has arithmetic for.
Texts quantized_formats_of(const Target& target);

// Refuses a step whose precision the target or the runtime lacks, and names what the target has.
void check_number_format(const Step& step, const Target& target, const Block& runtime);

// Settles whether INT8 finds its ranges as the model runs, which only the CPU's runtime can do.
void choose_quantization(ModelSetup& setup);

// Fills in the parameters of a quantizing step that follow from the target.
void suit_quantizer(const Target& target, Parameters& parameters);

}  // namespace headroom
