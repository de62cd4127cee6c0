#include "tasks/detection/gpu_search.h"

namespace headroom {

Survivors search_on_gpu(HeadroomSuppression work, size_t most, GpuQueue& gpu) {
  constexpr size_t usual_room = 1024;
  HeadroomCandidateSearch& search = work.search;
  const size_t scores =
      static_cast<size_t>(search.entries) * (search.is_multi_label != 0 ? search.classes : 1);
  most = std::min(most, scores);
  // A search that fills its room may have more, and is done again.
  for (size_t room = std::min(most, usual_room);; room = std::min(most, 8 * room)) {
    search.state = gpu.scratch<HeadroomSearchState>(1);
    search.keys = gpu.scratch<unsigned long long>(scores);
    work.room = static_cast<unsigned>(room);
    work.scratch = gpu.scratch<HeadroomProposal>(room);
    work.found_state = gpu.mapped<HeadroomSearchState>(1);
    work.found = gpu.mapped<HeadroomProposal>(room);
    work.found_extras = gpu.mapped<float>(room * work.extra_count);
    gpu.clear(search.state, sizeof *search.state);
    gpu.launch(search, grid_for(static_cast<int64_t>(scores)));
    gpu.launch(work, {1, 1, HEADROOM_MAX_THREADS});
    gpu.wait();

    const size_t count = work.found_state->candidate_count;
    if (count == room && room < most) continue;
    Survivors found{{},
                    {work.found_extras, work.found_extras + count * work.extra_count},
                    work.found_state->has_pixel_boxes != 0};
    for (const HeadroomProposal& one : std::span(work.found, count)) {
      found.proposals.push_back(
          {{one.x, one.y, one.width, one.height}, one.score, one.label, found.proposals.size()});
    }
    return found;
  }
}

}  // namespace headroom
