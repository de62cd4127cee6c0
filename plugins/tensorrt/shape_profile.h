// Turns min_shapes, opt_shapes and max_shapes into the builder's optimization profiles.
#pragma once

#include "tensorrt/api.h"

namespace headroom::plugin {

// Gives `config` the profiles of a compiler's request, and says what each open input may be. A
// network with no open input gets none.
//
// Each entry of the request's `exact_shapes` has a shape for each input, and gets a profile for
// that alone. These come first, because a profile with a range has slower kernels even at its
// optimum.
std::vector<std::string> add_profiles(nvinfer1::IBuilder& builder, nvinfer1::IBuilderConfig& config,
                                      const nvinfer1::INetworkDefinition& network,
                                      const Json& request);

}  // namespace headroom::plugin
