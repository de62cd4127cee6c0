#include "flow/engine/pipeline.h"

#include <future>

#include "flow/engine/local_model.h"
#include "flow/engine/people.h"
#include "flow/engine/worker_model.h"
#include "flow/nodes/model_service.h"

namespace headroom::flow {
namespace {

// For top and profilers.
void name_thread(const std::string& name) {
  pthread_setname_np(pthread_self(), name.substr(0, 15).c_str());
}

}  // namespace

Pipeline::Pipeline(Course& course)
    : course_(course),
      threads_(course.plan.nodes.size()),
      models_(threads_.size()),
      legends_(threads_.size()),
      sinks_(threads_.size()) {
  for (size_t position = 0; position < threads_.size(); ++position) {
    Station& station = stations_.emplace_back(course, position);
    for (size_t input = 0; input < station.plan.inputs.size() && !joins_results(station.plan);
         ++input)
      stations_.at(station.plan.inputs[input]).outlets.push_back({&station, input});
  }
  for (Station& station : stations_) {
    if (station.type.role == Role::source) entrances_.emplace_back(course, stations_, station);
  }
}

void Pipeline::throw_failure() const {
  if (const std::optional<Error> failure = course_.failure()) throw Error(*failure);
}

std::unique_ptr<ModelNode> Pipeline::make_model(Station& station) {
  if (!station.plan.job) return station.type.make_model(station.setup);
  if (course_.plan.isolation == thread_isolation)
    return make_local_model(station.plan, course_.gate);
  return make_worker_model(course_.plan, station.plan, station.setup, course_.shared_frames,
                           course_.gate);
}

void Pipeline::load_models() {
  for (Station& station : stations_) {
    if (station.type.role != Role::model) continue;
    const size_t at = station.position;
    std::promise<void> loaded;
    const std::future<void> has_loaded = loaded.get_future();
    threads_[at] = std::thread([this, &station, at, loaded = std::move(loaded)]() mutable {
      name_thread(station.plan.name);
      course_.guard(station.plan.name, [&] {
        NodeModel about = station.plan.about.value_or(NodeModel());
        models_[at] = make_model(station);
        legends_[at] = std::make_shared<const Legend>(models_[at]->load(about));
        station.describe(about);
      });
      const bool can_run = legends_[at] != nullptr;
      loaded.set_value();
      if (can_run) course_.guard(station.plan.name, [&] { models_[at]->run(station); });
      station.abandon();
    });
    has_loaded.wait();
    if (const auto& inputs = station.plan.inputs; !inputs.empty() && legends_[inputs[0]]) {
      course_.guard(station.plan.name, [&] {
        check_finds_people(station.plan, stations_[inputs[0]].plan.name, *legends_[inputs[0]]);
      });
    }
    throw_failure();
  }
}

void Pipeline::open_sinks() {
  for (Station& station : stations_) {
    course_.guard(station.plan.name, [&] {
      if (station.plan.job && station.setup.parameters.has("service")) {
        services_.push_back(
            serve_model(station.setup, *legends_[station.position], [&station](Frame frame) {
              const Journey::Answer answer = station.ask(std::move(frame));
              if (answer.result) return answer.result;
              throw MachineError(
                  "{}", answer.refusal.empty() ? "the model is not running" : answer.refusal);
            }));
      }
      if (station.type.role != Role::sink) return;
      for (const size_t input : station.plan.inputs) {
        const Input& given =
            station.setup.inputs.emplace_back(Input{stations_[input].plan.name, legends_[input]});
        if (given.legend) check_accepts(station.plan, given.name, {given.legend->kind});
      }
      Sink& sink = *(sinks_[station.position] = station.type.make_sink(station.setup));
      threads_[station.position] =
          std::thread([this, &station, &sink] { run_sink(station, sink); });
    });
    throw_failure();
  }
}

void Pipeline::run_sink(Station& station, Sink& sink) {
  name_thread(station.plan.name);
  course_.guard(station.plan.name, [&] {
    while (const std::optional<Packet> packet = station.next()) {
      const int64_t start_ns = now_ns();
      sink.take(*packet);
      station.tally.add_frame(*packet->frame, packet->input, {.thread_ns = {now_ns() - start_ns}});
    }
  });
  station.abandon();
}

void Pipeline::start_sources() {
  auto entrance = entrances_.begin();
  for (Station& station : stations_) {
    if (station.type.role != Role::source) continue;
    threads_[station.position] = std::thread([this, &station, &own = *entrance++] {
      name_thread(station.plan.name);
      course_.guard(station.plan.name, [&] {
        station.type.source(station.setup, std::bind_front(&Entrance::admit, &own));
      });
      station.tally.end_source();
      last_source_end_ns_ = now_ns();
      ++ended_sources_;
    });
  }
}

// Models come before all sinks, because the end of any frame's journey may feed one.
void Pipeline::drain(Record& record) {
  for (const Role role : {Role::source, Role::model, Role::sink}) {
    for (Station& station : stations_) {
      if (station.type.role != role) continue;
      station.inbox.close();
      if (threads_[station.position].joinable()) threads_[station.position].join();
      if (const auto& sink = sinks_[station.position])
        course_.guard(station.plan.name, [&] { sink->finish(station.ending, record); });
    }
    if (role == Role::model) {
      for (Entrance& entrance : entrances_) entrance.count_unanswered();
    }
    if (role != Role::source) continue;
    services_.clear();
    for (Entrance& entrance : entrances_) entrance.close();
  }
}

std::vector<FlowNode> Pipeline::describe(double duration_s) const {
  const Span span{course_.start_ns, duration_s,
                  has_run_dry() ? last_source_end_ns_.load() : now_ns()};
  std::vector<FlowNode> nodes;
  for (const Station& station : stations_) {
    FlowNode& node = nodes.emplace_back(station.ending);
    node.name = station.plan.name;
    node.type = station.plan.written_type;
    node.role = name_of(station.type.role);
    for (const size_t input : station.plan.inputs)
      node.inputs.push_back(stations_[input].plan.name);
    node.model = station.about();
    station.tally.write(span, node);
  }
  return nodes;
}

std::vector<pid_t> Pipeline::processes() const {
  std::vector<pid_t> all;
  for (const auto& model : models_) {
    if (model) std::ranges::copy(model->processes(), std::back_inserter(all));
  }
  return all;
}

}  // namespace headroom::flow
