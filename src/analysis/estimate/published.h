// Finds the figures that others have published for a model on a board.
#pragma once

#include "record/record.h"

namespace headroom {

// Returns the TensorRT latencies, at a batch of 1, of the Record's model on its platform. The model
// is known by its file's name, and by the size of its input where the Record has that.
std::vector<PublishedFigure> published_figures_for(const Record& record);

}  // namespace headroom
