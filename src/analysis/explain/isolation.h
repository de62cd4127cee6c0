#pragma once

#include "record/flow.h"

namespace headroom {

// Picks among the trials that ran. They come simplest first, and a later one must be clearly
// better.
void recommend_isolation(Flow& flow);

}  // namespace headroom
