#include "flow/nodes/join.h"

#include "flow/nodes/types.h"

namespace headroom::flow {
namespace {

size_t join_capacity(const Frame& frame, size_t input) {
  constexpr size_t recorded = 4;
  constexpr size_t live_pictures = 16;
  // Joints come many times as often as pictures.
  constexpr size_t live_others = 1024;
  return !frame.is_live ? recorded : frame.image || input == 0 ? live_pictures : live_others;
}

std::pair<int64_t, int64_t> moment_of(const Frame& frame) { return {frame.lap, frame.time_ns}; }

}  // namespace

void Joiner::push(size_t input, std::shared_ptr<const Frame> frame) {
  std::unique_lock lock(mutex_);
  auto& frames = inputs_.at(input).frames;
  const auto is_full = [&] { return frames.size() >= join_capacity(*frame, input); };
  changed_.wait(lock, [&] { return frame->is_live || !is_full() || is_closed_; });
  if (input == 0 && (is_closed_ || is_full())) setup_.stats.add_dropped(0);
  if (is_closed_) return;
  if (is_full()) frames.pop_front();
  frames.push_back(std::move(frame));
  changed_.notify_all();
}

void Joiner::end(size_t input) {
  const std::scoped_lock lock(mutex_);
  inputs_.at(input).has_ended = true;
  changed_.notify_all();
}

// The nearest is known once a frame that is no earlier has come.
std::shared_ptr<const Frame> Joiner::nearest_to(const Frame& frame, Waiting& input,
                                                std::unique_lock<std::mutex>& lock) {
  auto& frames = input.frames;
  const int64_t deadline_ns = frame.captured_ns + frame.transport_ns + frame.decode_ns +
                              to_ns(setup_.parameters.get<double>("max_wait"));
  while (true) {
    while (frames.size() > 1 && moment_of(*frames[1]) <= moment_of(frame)) frames.pop_front();
    changed_.notify_all();
    if (input.has_ended || (!frames.empty() && moment_of(*frames.back()) >= moment_of(frame)) ||
        (frame.is_live && now_ns() >= deadline_ns) || setup_.context.is_stopping())
      break;
    changed_.wait_for(
        lock, std::chrono::nanoseconds(frame.is_live ? deadline_ns - now_ns() : to_ns(0.05)));
  }
  const auto nearest = std::ranges::min_element(frames, {}, [&](const auto& other) {
    return std::pair(other->lap != frame.lap, std::abs(other->time_ns - frame.time_ns));
  });
  return nearest != frames.end() ? *nearest : nullptr;
}

std::optional<Frame> Joiner::join_to(const Frame& first, std::unique_lock<std::mutex>& lock) {
  std::vector<std::shared_ptr<const Frame>> others;
  for (size_t input = 1; input < inputs_.size(); ++input) {
    const auto& other = others.emplace_back(nearest_to(first, inputs_[input], lock));
    const double gap_s = other ? to_seconds(std::abs(other->time_ns - first.time_ns)) : INFINITY;
    if (gap_s <= setup_.parameters.get<double>("tolerance")) continue;
    const std::string& name = setup_.inputs[input].name;
    setup_.log(other ? fmt::format("dropped a frame, since the nearest of {} is {:.3f} s away",
                                   name, gap_s)
                     : fmt::format("dropped a frame, since {} has given none", name));
    return {};
  }
  lock.unlock();
  Frame joined = first;
  Values values = first.values ? *first.values : Values();
  for (size_t i = 0; i < others.size(); ++i) {
    const Frame& other = *others[i];
    Values own = sample_of(other).inputs;
    if (other.values) own.insert(other.values->begin(), other.values->end());
    for (auto& [name, value] : own)
      values[joined_name(name, setup_.inputs[i + 1].name)] = std::move(value);
    if (other.depth_frame_id) joined.depth_frame_id = other.depth_frame_id;
  }
  joined.values = std::make_shared<const Values>(std::move(values));
  joined.missed = joined.decode_ns = 0;
  lock.lock();
  return joined;
}

void Joiner::run(const Emit& emit) {
  std::unique_lock lock(mutex_);
  Waiting& first = inputs_.at(0);
  for (bool wants_more = true; wants_more;) {
    changed_.wait(lock, [&] { return !first.frames.empty() || first.has_ended; });
    if (first.frames.empty()) break;
    const std::shared_ptr<const Frame> frame = std::move(first.frames.front());
    first.frames.pop_front();
    std::optional<Frame> joined = join_to(*frame, lock);
    lock.unlock();
    if (joined) {
      wants_more = emit(std::move(*joined));
    } else {
      setup_.stats.add_dropped(0);
    }
    lock.lock();
  }
  is_closed_ = true;
  setup_.stats.add_dropped(0, std::ssize(first.frames));
  changed_.notify_all();
}

NodeType join_source() {
  NodeType type{
      {"Join",
       "Gives each frame of its first input what its other inputs gave at the same time, such as "
       "depth or joints. The nodes after it take it as their source.",
       {seconds_parameter("tolerance", "A frame with no match within this many seconds is dropped.",
                          0.02),
        seconds_parameter("max_wait", "A live frame waits this many seconds for its matches.",
                          0.05)}}};
  type.joins_sources = true;
  return type;
}

}  // namespace headroom::flow
