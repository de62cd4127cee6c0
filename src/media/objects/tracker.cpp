#include "media/objects/tracker.h"

#include "base/ranges.h"
#include "media/objects/assignment.h"

namespace headroom {
namespace {

// These deviations are shares of the box's height, but for the shape, which has none.
constexpr double value_noise = 1.0 / 20;
constexpr double speed_noise = 1.0 / 160;
constexpr size_t shape_axis = 2;
constexpr size_t height_axis = 3;
constexpr double shape_noise = 1e-2;
constexpr double shape_speed_noise = 1e-5;
constexpr double measured_shape_noise = 1e-1;

double squared(double value) { return value * value; }

std::array<double, 4> measure_box(const Box& box) {
  return {box.x + box.width / 2, box.y + box.height / 2, box.width / box.height, box.height};
}

bool has_extent(const Object& object) { return object.box.width > 0 && object.box.height > 0; }

}  // namespace

Tracker::Track::Track(const Object& object) : label(object.label) {
  const auto measured = measure_box(object.box);
  const double height = object.box.height;
  for (size_t axis = 0; axis < filters.size(); ++axis) {
    filters[axis] = {measured[axis], 0,
                     squared(axis == shape_axis ? shape_noise : 2 * value_noise * height),
                     squared(axis == shape_axis ? shape_speed_noise : 10 * speed_noise * height)};
  }
}

void Tracker::Track::predict() {
  const double height = filters[height_axis].value;
  // A hidden box would otherwise grow or shrink without end.
  if (frames_unseen > 0) filters[height_axis].speed = 0;
  for (size_t axis = 0; axis < filters.size(); ++axis) {
    Filter& filter = filters[axis];
    filter.value += filter.speed;
    filter.value_variance += 2 * filter.covariance + filter.speed_variance +
                             squared(axis == shape_axis ? shape_noise : value_noise * height);
    filter.covariance += filter.speed_variance;
    filter.speed_variance += squared(axis == shape_axis ? shape_speed_noise : speed_noise * height);
  }
}

void Tracker::Track::correct(const Object& object) {
  const auto measured = measure_box(object.box);
  const double height = filters[height_axis].value;
  for (size_t axis = 0; axis < filters.size(); ++axis) {
    Filter& filter = filters[axis];
    const double variance =
        filter.value_variance +
        squared(axis == shape_axis ? measured_shape_noise : value_noise * height);
    const double value_gain = filter.value_variance / variance;
    const double speed_gain = filter.covariance / variance;
    const double surprise = measured[axis] - filter.value;
    filter.value += value_gain * surprise;
    filter.speed += speed_gain * surprise;
    filter.speed_variance -= speed_gain * filter.covariance;
    filter.covariance *= 1 - value_gain;
    filter.value_variance *= 1 - value_gain;
  }
  label = object.label;
  frames_unseen = 0;
}

Box Tracker::Track::box() const {
  const double height = filters[height_axis].value;
  const double width = filters[shape_axis].value * height;
  return {filters[0].value - width / 2, filters[1].value - height / 2, width, height};
}

void Tracker::match(Round round, std::span<const Object> objects, std::vector<bool>& is_taken) {
  const bool is_faint = round == Round::faint;
  const double least_likeness = std::array{0.2, 0.5, 0.3}.at(static_cast<size_t>(round));
  std::vector<size_t> open;
  for (size_t i = 0; i < objects.size(); ++i) {
    const double score = objects[i].score;
    if (!is_taken[i] && has_extent(objects[i]) &&
        (is_faint ? score > options_.least_score && score < options_.sure_score
                  : score >= options_.sure_score))
      open.push_back(i);
  }
  std::vector<Pairing> candidates;
  for (size_t row = 0; row < tracks_.size(); ++row) {
    const Track& track = tracks_[row];
    if (track.match || (track.number == 0) != (round == Round::tentative) ||
        (is_faint && track.frames_unseen > 0))
      continue;
    const Box expected = track.box();
    for (const size_t column : open) {
      const Object& object = objects[column];
      if (options_.keeps_classes_apart && object.label != track.label) continue;
      // A score counts in a match, but must not bar a box that the user has called sure.
      const double weight =
          is_faint ? 1 : std::max(object.score, options_.sure_score < 0.25 ? 0.5 : 0);
      const double gain = iou(expected, object.box) * weight - least_likeness;
      if (gain > 0) candidates.push_back({row, column, gain});
    }
  }
  for (const auto& [row, column, gain] : best_pairings(candidates)) {
    tracks_[row].match = column;
    tracks_[row].correct(objects[column]);
    is_taken[column] = true;
  }
}

// A hidden track that has drifted onto an older one would take its boxes.
void Tracker::drop_doubles() {
  constexpr double same_overlap = 0.85;
  for (Track& hidden : tracks_) {
    if (hidden.match) continue;
    const Box box = hidden.box();
    if (any_of(tracks_, [&](const Track& seen) {
          return seen.match && seen.number != 0 && seen.number < hidden.number &&
                 iou(box, seen.box()) > same_overlap;
        }))
      hidden.frames_unseen = INT64_MAX;
  }
  std::erase_if(tracks_, [&](const Track& track) {
    return !track.match && (track.number == 0 || track.frames_unseen > options_.patience);
  });
}

std::vector<Object> Tracker::update(std::span<const Object> objects, int64_t frames) {
  frames = std::clamp<int64_t>(frames, 1, options_.patience + 1);
  for (Track& track : tracks_) {
    track.match.reset();
    for (int64_t step = 0; step < frames; ++step) track.predict();
  }
  std::vector<bool> is_taken(objects.size());
  for (const Round round : {Round::sure, Round::faint, Round::tentative})
    match(round, objects, is_taken);
  for (size_t i = 0; i < objects.size(); ++i) {
    if (!is_taken[i] && has_extent(objects[i]) && objects[i].score >= options_.sure_score)
      tracks_.emplace_back(objects[i]).match = i;
  }
  std::vector<int64_t> numbers(objects.size());
  for (Track& track : tracks_) {
    if (!track.match) {
      track.frames_unseen += frames;
      continue;
    }
    if (track.number == 0 && (is_taken[*track.match] || !has_begun_)) track.number = ++last_number_;
    numbers[*track.match] = track.number;
  }
  has_begun_ = true;
  drop_doubles();
  std::vector<Object> tracked;
  for (size_t i = 0; i < objects.size(); ++i) {
    if (numbers[i] != 0) tracked.emplace_back(objects[i]).track = numbers[i];
  }
  return tracked;
}

}  // namespace headroom
