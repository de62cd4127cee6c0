#include "flow/engine/station.h"

#include <future>

#include "flow/engine/people.h"

namespace headroom::flow {
namespace {

// A model that fell behind a live source would work on old frames.
constexpr size_t live_capacity = 1;
constexpr size_t recording_capacity = 2;
// A sink rides out a slow write.
constexpr size_t sink_capacity = 8;

bool is_rehearsal(const Packet& packet) { return packet.passage && packet.passage->is_rehearsal; }

Journey& journey_of(const Packet& packet) { return static_cast<Journey&>(*packet.passage); }

}  // namespace

Station::Station(Course& course, size_t at)
    : position(at),
      plan(course.plan.nodes.at(at)),
      type(plan.type()),
      setup{plan.name, plan.block.parameters, {}, course.around, tally},
      course_(course),
      about_(plan.about) {}

void Station::receive(Packet packet) {
  const bool is_live = packet.frame->is_live;
  const size_t capacity = type.role == Role::sink ? sink_capacity
                          : is_live               ? live_capacity
                                                  : recording_capacity;
  const bool may_drop = is_live && !is_in_lockstep && type.intake != Intake::joined_all;
  if (type.intake != Intake::each && packet.joined.empty()) packet.joined = {packet.result};
  if (std::optional<Packet> lost = inbox.push(std::move(packet), capacity, may_drop))
    lose(std::move(*lost));
}

Journey::Answer Station::ask(Frame frame, std::shared_ptr<const Result> people, bool is_rehearsal) {
  const auto answer = std::make_shared<std::promise<Journey::Answer>>();
  std::future<Journey::Answer> coming = answer->get_future();
  auto journey = std::make_shared<Journey>(course_, [answer, at = position](Journey& ended) {
    answer->set_value(std::move(ended.answers[at]));
  });
  journey->is_request = true;
  journey->is_rehearsal = is_rehearsal;
  if (course_.plan.isolation != thread_isolation)
    journey->shared_at = course_.shared_frames.put(*frame.image);
  inbox.push_urgent({std::make_shared<const Frame>(std::move(frame)), std::move(people), 0,
                     now_ns(), std::move(journey)});
  return coming.get();
}

void Station::abandon() {
  for (Packet& packet : inbox.abandon()) lose(std::move(packet));
}

std::optional<Packet> Station::count_wait(std::optional<Packet> packet) {
  if (packet && !is_rehearsal(*packet)) tally.add_wait(now_ns() - packet->sent_ns);
  return packet;
}

void Station::deliver(Packet packet, Result result, const Effort& effort) {
  const int64_t at_ns = now_ns();
  const bool has_objects =
      result.legend->kind != ResultKind::depth && result.legend->kind != ResultKind::classes;
  tally.add_frame(*packet.frame, 0, effort, has_objects ? std::ssize(result.objects) : Count());
  Journey& journey = journey_of(packet);
  const auto shared = std::make_shared<const Result>(std::move(result));
  journey.answers[position] = {shared, at_ns, effort.total_ns()};
  if (journey.is_request) return;
  for (const auto& [station, input] : outlets) {
    if (station->type.role == Role::sink) {
      station->receive({packet.frame, shared, input, at_ns});
    } else {
      station->receive(
          {packet.frame, pick_people(station->plan, *shared), input, at_ns, packet.passage});
    }
  }
}

void Station::refuse(Packet packet, const std::string& why) {
  Journey& journey = journey_of(packet);
  journey.answers[position].refusal = why;
  if (journey.is_rehearsal || (!journey.is_request && !packet.frame->is_live))
    return fail(InputError("cannot use frame {}: {}", packet.frame->id, why));
  setup.skip_malformed(why);
}

void Station::discard(Packet packet) {
  constexpr const char* why = "the model gave NaN or infinity";
  journey_of(packet).answers[position].refusal = why;
  if (!is_rehearsal(packet) && tally.add_non_finite() == 1)
    setup.log(fmt::format("{} for frame {}", why, packet.frame->id));
}

void Station::lose(Packet packet) {
  if (!is_rehearsal(packet)) tally.add_dropped(packet.input);
}

void Station::fail(const Error& error) {
  course_.fail(plan.name, error);
  abandon();
}

void Station::describe(const NodeModel& about) {
  const std::scoped_lock lock(about_mutex_);
  if (about_) about_ = about;
}

std::optional<NodeModel> Station::about() const {
  const std::scoped_lock lock(about_mutex_);
  return about_;
}

}  // namespace headroom::flow
