// SAM is used in several modes, each of which may remember something from picture to picture.
#pragma once

#include "tasks/segment_anything/sam_exemplar.h"
#include "tasks/segment_anything/sam_scene.h"
#include "tasks/segment_anything/sam_scorer.h"
#include "tasks/segment_anything/sam_track.h"

namespace headroom {

class SamModes {
 public:
  SamModes(SamSettings settings, SceneOptions scene)
      : settings_(std::move(settings)), scene_(scene) {}

  // Takes the exemplar from `exemplar_image`, which the decoder has the embedding of.
  void learn_exemplar(SamDecoder& decoder, const LoadedSample& shown,
                      const std::optional<Truth>& dataset_truth);
  Segments segment(SamDecoder& decoder, const LoadedSample& loaded,
                   const std::optional<Truth>& truth);

 private:
  std::vector<Prompt> prompts_for(SamDecoder& decoder, const LoadedSample& loaded,
                                  const std::optional<Truth>& truth) const;
  int64_t exemplar_label(const std::optional<Truth>& truth) const;
  Segments mark_exemplar(SamDecoder& decoder, const LoadedSample& shown, int64_t label);
  Segments find_own_exemplar(SamDecoder& decoder, const LoadedSample& loaded,
                             const std::optional<Truth>& truth);
  Segments find_categories(SamDecoder& decoder, const Truth& truth);
  Segments follow(SamDecoder& decoder, const LoadedSample& loaded,
                  const std::optional<Truth>& truth);

  SamSettings settings_;
  SceneOptions scene_;
  // The keys are labels.
  std::map<int64_t, Exemplar> exemplars_;
  std::vector<Track> tracks_;
  Size frame_size_;
};

}  // namespace headroom
