#pragma once

#include "record/optimization.h"

namespace headroom {

// Marks those that no other beats in latency, throughput, quality and energy at once. One that
// failed, or whose quality is unknown, is not among them. Energy counts where both have it.
void mark_front(std::vector<Candidate>& candidates);

}  // namespace headroom
