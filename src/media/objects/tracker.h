// Follows boxes from frame to frame by ByteTrack (Zhang et al., 2022): the sure boxes are matched
// to the tracks' predictions first, and the faint ones then keep the remaining tracks alive.
#pragma once

#include <span>

#include "media/objects/object.h"

namespace headroom {

class Tracker {
 public:
  struct Options {
    // A box that scores this much may begin a track.
    double sure_score = 0.25;
    double least_score = 0.1;
    // A track that is not seen is kept for this many frames.
    int64_t patience = 30;
    bool keeps_classes_apart = false;
  };

  // New tracks take their numbers from `last_number`, which trackers may share.
  Tracker(Options options, int64_t& last_number) : options_(options), last_number_(last_number) {}

  // Returns the objects that belong to a track, in their order. A track counts from the second
  // frame in a row that it is seen in. `frames` have passed since the last call.
  std::vector<Object> update(std::span<const Object> objects, int64_t frames = 1);

 private:
  // The box's centre, shape and height move independently, so each has a Kalman filter of its own.
  struct Filter {
    double value = 0;
    double speed = 0;
    double value_variance = 0;
    double speed_variance = 0;
    double covariance = 0;
  };

  struct Track {
    explicit Track(const Object& object);
    void predict();
    void correct(const Object& object);
    Box box() const;

    std::array<Filter, 4> filters;
    int64_t label;
    // This is 0 until the track counts.
    int64_t number = 0;
    int64_t frames_unseen = 0;
    // This is its object in the present frame.
    std::optional<size_t> match;
  };

  enum class Round { sure, faint, tentative };
  void match(Round round, std::span<const Object> objects, std::vector<bool>& is_taken);
  void drop_doubles();

  Options options_;
  int64_t& last_number_;
  std::vector<Track> tracks_;
  bool has_begun_ = false;
};

}  // namespace headroom
