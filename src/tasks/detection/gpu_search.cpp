#include "tasks/detection/gpu_search.h"

namespace headroom {
namespace {

Survivors survivors_in(const HeadroomSuppression& work, size_t slot) {
  const auto& [count, has_pixel_boxes] = work.found_state[slot];
  const float* extras = work.found_extras + slot * work.room * work.extra_count;
  Survivors found{{}, {extras, extras + size_t{count} * work.extra_count}, has_pixel_boxes != 0};
  for (const HeadroomProposal& one : std::span(work.found + slot * work.room, count)) {
    found.proposals.push_back(
        {{one.x, one.y, one.width, one.height}, one.score, one.label, found.proposals.size()});
  }
  return found;
}

}  // namespace

std::vector<Survivors> search_on_gpu(HeadroomSuppression work, size_t most, GpuQueue& gpu,
                                     int64_t slots) {
  constexpr size_t usual_room = 1024;
  HeadroomCandidateSearch& search = work.search;
  const size_t scores =
      static_cast<size_t>(search.entries) * (search.is_multi_label != 0 ? search.classes : 1);
  most = std::min(most, scores);
  // A search that fills its room may have more, and is done again.
  for (size_t room = std::min(most, usual_room);; room = std::min(most, 8 * room)) {
    search.state = gpu.scratch<HeadroomSearchState>(slots);
    search.keys = gpu.scratch<unsigned long long>(slots * scores);
    work.room = static_cast<unsigned>(room);
    work.scratch = gpu.scratch<HeadroomProposal>(slots * room);
    work.found_state = gpu.mapped<HeadroomSearchState>(slots);
    work.found = gpu.mapped<HeadroomProposal>(slots * room);
    work.found_extras = gpu.mapped<float>(slots * room * work.extra_count);
    gpu.clear(search.state, slots * sizeof *search.state);
    gpu.launch(search, grid_for(static_cast<int64_t>(scores), slots));
    gpu.launch(work, {1, static_cast<unsigned>(slots), HEADROOM_MAX_THREADS});
    gpu.wait();

    const auto is_full = [&](const HeadroomSearchState& one) {
      return one.candidate_count == room;
    };
    if (room < most && any_of(std::span(work.found_state, slots), is_full)) continue;
    std::vector<Survivors> all;
    while (std::ssize(all) < slots) all.push_back(survivors_in(work, all.size()));
    return all;
  }
}

}  // namespace headroom
