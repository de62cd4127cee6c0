#include "flow/engine/entrance.h"

namespace headroom::flow {

bool joins_results(const NodePlan& node) {
  const Intake intake = node.type().intake;
  return intake == Intake::joined_all || (intake == Intake::joined && node.inputs.size() > 1);
}

Entrance::Entrance(Course& course, std::deque<Station>& stations, Station& source)
    : course_(course), source_(source) {
  bool needs_lockstep = false;
  for (Station& station : stations) {
    if (station.plan.source != source.position) continue;
    if (station.type.role == Role::model) {
      models_.push_back(&station);
      latencies_.add_model();
      if (station.plan.inputs[0] == source.position) first_models_.push_back(&station);
    } else if (joins_results(station.plan)) {
      joining_sinks_.push_back(&station);
      needs_lockstep |= station.plan.inputs.size() > 1;
    }
  }
  for (Station* model : models_) model->is_in_lockstep = needs_lockstep;
  if (needs_lockstep) dispatcher_ = std::thread([this] { keep_in_step(); });
}

bool Entrance::admit(Frame frame) {
  const std::string& name = source_.plan.name;
  if (start_ns_ == 0) {
    ++course_.rehearsals;
    course_.guard(name, [&] { rehearse(frame); });
    frame.captured_ns = start_ns_ = now_ns();
    int64_t unset = 0;
    course_.start_ns.compare_exchange_strong(unset, start_ns_);
    --course_.rehearsals;
    frame.missed = 0;
  } else if (frame.captured_ns < start_ns_) {
    // It has lain in a driver while the models got ready.
    return !course_.around.is_stopping();
  } else if (std::exchange(is_catching_up_, false)) {
    frame.missed = 0;
  }
  if (course_.around.is_stopping() || !course_.check_time(course_.start_ns)) return false;
  course_.guard(name, [&] { pass_on(std::move(frame)); });
  if (!course_.plan.is_trial && count_ == course_.plan.frames) {
    course_.note_end("frames");
    return false;
  }
  return !course_.around.is_stopping();
}

void Entrance::rehearse(const Frame& frame) {
  const Box whole{0, 0, static_cast<double>(frame.image->width),
                  static_cast<double>(frame.image->height)};
  const auto someone = std::make_shared<const Result>(Result{{{.score = 1, .box = whole}}});
  for (Station* model : models_)
    model->ask(frame, model->plan.inputs[0] == source_.position ? nullptr : someone, true);
  const auto prepares_on_gpu = [](const Station* model) {
    return model->about() && model->about()->preprocessing == "gpu";
  };
  const auto first = std::ranges::find_if(models_, prepares_on_gpu);
  if (course_.plan.isolation != thread_isolation || first == models_.end()) return;
  const auto shared = course_.gate.share();
  GpuFrames& gpu = uploader_.emplace(parse_device((*first)->about().value().device)).frames;
  // Allocating later would stall the models.
  std::array<GpuFrames::Buffer, 4> buffers;
  for (auto& buffer : buffers)
    buffer = gpu.upload(frame.image->pixels.data(), frame.image->pixels.size());
  uploader_->stream.synchronize();
}

void Entrance::pass_on(Frame made) {
  const int64_t start_ns = now_ns();
  made.id = count_++;
  if (!made.header)
    made.header =
        ros::Header::at(wall_clock_ns() - (start_ns - made.captured_ns), source_.plan.name);
  if (made.is_live) course_.is_live = true;
  const auto frame = std::make_shared<const Frame>(std::move(made));
  Packet packet{frame};
  if (!models_.empty()) packet.passage = start_journey(frame);
  packet.sent_ns = now_ns();

  Effort effort{{{"decode", frame->decode_ns}}, {frame->decode_ns + packet.sent_ns - start_ns}};
  if (packet.passage && (packet.passage->on_gpu || packet.passage->shared_at))
    effort.add(packet.passage->on_gpu ? "upload" : "share", packet.sent_ns - start_ns);
  source_.tally.add_frame(*frame, 0, effort);
  if (frame->missed > 0) source_.tally.add_dropped(0, frame->missed);

  if (!frame->is_live || !dispatcher_.joinable()) {
    hand_to_models(packet);
  } else if (gate_.push(packet, 1, true)) {
    for (Station* model : first_models_) model->tally.add_dropped(0);
  }
  packet.passage.reset();
  for (const auto& [station, input] : source_.outlets) {
    if (station->type.role == Role::sink) station->receive({frame, {}, input, packet.sent_ns});
  }
}

std::shared_ptr<Journey> Entrance::start_journey(const std::shared_ptr<const Frame>& frame) {
  ++course_.under_way;
  latencies_.add_frame(frame->captured_ns);
  auto journey = std::make_shared<Journey>(
      course_, [this, frame](Journey& ended) { end_journey(frame, ended); });
  const Image& image = *frame->image;
  if (uploader_) {
    const auto shared = course_.gate.share();
    journey->on_gpu = uploader_->frames.upload(image.pixels.data(), image.pixels.size());
    journey->gpu = uploader_->stream.device().index;
    uploader_->stream.synchronize();
  } else if (course_.plan.isolation != thread_isolation) {
    journey->shared_at = course_.shared_frames.put(image);
  }
  return journey;
}

void Entrance::end_journey(const std::shared_ptr<const Frame>& frame, Journey& journey) {
  journey.on_gpu.reset();
  journey.shared_at.reset();
  for (size_t model = 0; model < models_.size(); ++model) {
    if (const Journey::Answer& answer = journey.answers[models_[model]->position]; answer.result)
      latencies_.add_result(model, frame->id, answer.at_ns);
  }
  for (Station* sink : joining_sinks_) {
    Packet packet{.frame = frame, .sent_ns = now_ns()};
    for (const size_t input : sink->plan.inputs)
      packet.joined.push_back(journey.answers[input].result);
    if (sink->type.intake == Intake::joined_all) {
      sink->receive(std::move(packet));
    } else if (std::ranges::count(packet.joined, nullptr) < std::ssize(packet.joined)) {
      const std::scoped_lock lock(joining_);
      // A frame that a dying worker held may come after later ones.
      if (frame->id < last_joined_) {
        sink->lose(std::move(packet));
        continue;
      }
      last_joined_ = frame->id;
      sink->receive(std::move(packet));
    }
  }
  --course_.under_way;
}

void Entrance::hand_to_models(const Packet& packet) const {
  for (Station* model : first_models_) model->receive(packet);
}

void Entrance::keep_in_step() {
  while (true) {
    for (Station* model : first_models_) model->inbox.wait_until_wanted();
    const std::optional<Packet> packet = gate_.pop();
    if (!packet) return;
    hand_to_models(*packet);
  }
}

void Entrance::close() {
  gate_.close();
  if (dispatcher_.joinable()) dispatcher_.join();
}

}  // namespace headroom::flow
