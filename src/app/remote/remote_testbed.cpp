#include "app/remote/remote_testbed.h"

#include <sys/stat.h>
#include <unistd.h>

#include "app/flow/run.h"
#include "app/remote/wire.h"
#include "app/run/identity.h"
#include "app/run/server_run.h"
#include "base/json_fields.h"
#include "base/secrets.h"
#include "base/text.h"
#include "measure/piped_input.h"
#include "record/serialize.h"

namespace headroom {

class RemoteTestbed::RemoteTrials final : public Trials {
 public:
  explicit RemoteTrials(RemoteTestbed& testbed) : testbed_(testbed) {}

  Record time(const Variant& variant, const TrialLength& length) override {
    return testbed_.record_from(testbed_.link_.value().connection.ask(
        "time_variant", {{"variant", sent(variant, {})}, {"length", length}}));
  }

  Record score(const Variant& variant) override {
    Variant there = sent(variant, {true});
    // The agent keeps each family's first handover, which had no reference.
    there.family += ", scored";
    return testbed_.record_from(
        testbed_.link_.value().connection.ask("score_variant", {{"variant", there}}));
  }

  std::string stamp_software(const Record& record) override {
    return testbed_.stamp_software(record);
  }

 private:
  Variant sent(Variant variant, Comparing comparing) {
    Scenario& scenario = variant.scenario;
    for (Block& optimizer : scenario.optimizers)
      optimizer.parameters.set("compiled_model_path", nullptr);
    for (const char* file : {"predictions", "render"})
      scenario.benchmark.parameters.set(file, nullptr);
    const std::pair key(variant.family, variant.batch());
    if (failures_.contains(key)) throw Error(failures_.at(key));
    try {
      if (!begun_.contains(key)) begun_.emplace(key, testbed_.begin(scenario));
    } catch (const Error& error) {
      failures_.emplace(key, error);
      throw;
    }
    const std::optional<Optimization>& done = begun_.at(key);
    // With what only the original's files told.
    if (done) scenario.model_wrapper = done->scenario().model_wrapper;
    scenario = testbed_.link_.value().transfer.send(scenario, done ? &*done : nullptr, comparing);
    return variant;
  }

  RemoteTestbed& testbed_;
  std::map<std::pair<std::string, Count>, std::optional<Optimization>> begun_;
  std::map<std::pair<std::string, Count>, Error> failures_;
};

RemoteTestbed::Link& RemoteTestbed::connect() {
  if (unreachable_) throw MachineLost(*unreachable_);
  if (link_ && !link_->connection.is_lost()) return *link_;
  try {
    Link& link = link_.emplace(address_, progress());
    const std::string host_name = link.connection.ask("begin", {{"command", command()}});
    link.place = address_.target.empty() ? host_name : address_.target;
    return link;
  } catch (const Error& error) {
    link_.reset();
    if (error.code() != ExitCode::machine_cannot) throw;
    unreachable_ = MachineLost("{}", error.what());
    throw MachineLost(*unreachable_);
  }
}

Record RemoteTestbed::record_from(const Json& json) const {
  auto record = json.get<Record>();
  if (record.context) record.context->target = link_.value().place;
  return record;
}

MachineFacts RemoteTestbed::facts() {
  MachineFacts facts = connect().connection.ask("facts");
  facts.context.target = link_.value().place;
  return facts;
}

Accelerator RemoteTestbed::ask_accelerator() { return connect().connection.ask("accelerator"); }

void RemoteTestbed::confirm(const Block& platform, Device device) {
  Link& link = connect();
  link.connection.ask("confirm",
                      {{"platform", link.transfer.send_platform(platform)}, {"device", device}});
}

Target RemoteTestbed::target_for(const Block& platform, Device device) {
  Link& link = connect();
  Target target = link.connection.ask(
      "target", {{"platform", link.transfer.send_platform(platform)}, {"device", device}});
  if (!platform.parameters.has("name")) target.name = link_.value().place;
  return target;
}

std::optional<Optimization> RemoteTestbed::begin(const Scenario& scenario) {
  // The wrong machine is refused before anything is downloaded.
  confirm(scenario.platform, scenario.device);
  if (is_too_large_to_hand_over(scenario)) return {};
  Target target = target_for(scenario.platform, scenario.device);
  // A compiler that is told `native` looks at the processor that it runs on.
  target.native =
      target.native && !scenario.device.is_cuda() &&
      target.hardware == Machine::target_for(default_block(platform_types()[0]), {}).hardware;
  if (!target.native && !target.cpu_core && target.architecture == "x86_64") {
    if (contains(target.hardware, " avx2")) target.cpu_core = "x86-64-v3";
    if (contains(target.hardware, " avx512vl")) target.cpu_core = "x86-64-v4";
  }
  return std::make_optional<Optimization>(scenario, progress(), target);
}

Scenario RemoteTestbed::hand_over(const Scenario& scenario, Comparing comparing) {
  const std::optional<Optimization> done = begin(scenario);
  return link_.value().transfer.send(done ? done->scenario() : scenario, done ? &*done : nullptr,
                                     comparing);
}

Outcome RemoteTestbed::work(const std::string& question, Json details, int output_fd,
                            const RecordListener& so_far) {
  Link& link = link_.value();
  link.transfer.files().tell_traffic();
  std::optional<Outcome> outcome;
  try {
    const Json answer = link.connection.ask(question, std::move(details),
                                            [&](const Json& message, std::string_view bytes) {
                                              if (message.contains("so_far")) {
                                                outcome = {record_from(message["so_far"]), {}};
                                                if (so_far) so_far(outcome->record);
                                              }
                                              if (message.contains("output"))
                                                write_all(output_fd, "standard output", bytes);
                                            });
    outcome = {record_from(answer.at("record")), {}, answer.at("trace")};
    if (answer.contains("failure"))
      outcome->failure = link.connection.error_from(answer["failure"]);
    link.transfer.files().collect();
    link.connection.ask("clear");
  } catch (const MachineLost& lost) {
    const std::string message = fmt::format("{}; what it had by then stays there in {}",
                                            lost.what(), link.connection.workspace().string());
    if (!outcome) throw MachineLost("{}", message);
    outcome->failure = MachineError("{}", message);
    judge_record({}, *outcome);
  } catch (const Error& error) {
    if (!outcome) throw;
    outcome->failure = Error(
        error.code(), fmt::format("{}; what did not come back stays on {} in {}", error.what(),
                                  link.place, link.connection.workspace().string()));
    judge_record({}, *outcome);
  }
  return *std::move(outcome);
}

Outcome RemoteTestbed::run(const Scenario& scenario) {
  if (scenario.server) {
    const ServerInputs inputs = read_server_inputs(scenario, progress());
    Scenario there = scenario;
    there.platform = connect().transfer.send_platform(scenario.platform);
    return work("serve", {{"scenario", there}, {"inputs", inputs}});
  }
  Outcome outcome = work("run", {{"scenario", hand_over(scenario, {true, compared_samples})}});
  if (!is_too_large_to_hand_over(scenario)) return outcome;
  // The target was not told what the host has already done to such a model, such as converting it.
  Json& told = outcome.record.scenario["model_wrapper"]["parameters"];
  const Json asked = redact_json(scenario.model_wrapper.parameters.json());
  for (const auto& [name, value] : asked.items()) {
    if (told[name].is_null()) told[name] = value;
  }
  return outcome;
}

Outcome RemoteTestbed::optimize(const Scenario& scenario) {
  return work("optimize", {{"scenario", hand_over(scenario, {true, scored_samples})}});
}

DeviceChoice RemoteTestbed::send_choice(const DeviceChoice& choice) {
  return {choice.device, connect().transfer.send_platform_files(choice.platform_files)};
}

Outcome RemoteTestbed::probe(const ProbeRequest& request, const DeviceChoice& choice) {
  return work("probe", {{"request", request}, {"choice", send_choice(choice)}});
}

Outcome RemoteTestbed::time(const ProgramJob& job, const std::string& name,
                            const DeviceChoice& choice) {
  const Json details = {{"job", job}, {"name", name}, {"choice", send_choice(choice)}};
  // On nothing, a filter would end at once with a plausible time.
  struct stat input{};
  if (PipedInput::now().waiting_bytes > 0 ||
      (fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode) && input.st_size > 0))
    throw InputError(
        "standard input does not reach a target; give the program a file that is there");
  link_.value().connection.relay_errors(true);
  return work("time_program", details, job.output_fd);
}

Outcome RemoteTestbed::run_flow(flow::FlowFile file, bool compares_isolations,
                                const RecordListener& so_far) {
  confirm(file.platform, {});
  ScenarioTransfer& transfer = link_.value().transfer;
  bool prints = false;
  for (flow::FileNode& node : file.nodes) {
    prints = prints || node.plan.block.parameters.find_if_declared<Json>("path") == Json("-");
    node.blame([&] {
      if (!node.scenario) return transfer.send_node(node.plan);
      flow::fall_back_to_stand_in(node, progress());
      node.scenario = hand_over(*node.scenario, {true, compared_samples});
    });
  }
  file.platform = transfer.send_platform(file.platform);
  return work("flow", {{"file", file}, {"compares_isolations", compares_isolations}},
              prints ? STDOUT_FILENO : STDERR_FILENO, so_far);
}

std::unique_ptr<Trials> RemoteTestbed::trials() { return std::make_unique<RemoteTrials>(*this); }

// The converters ran on the host, and the runtime on the target.
std::string RemoteTestbed::stamp_software(const Record& record) {
  return Testbed::stamp_software(record) +
         connect().connection.ask("stamp", {{"software", software_of(record)}}).get<std::string>();
}

Record RemoteTestbed::cache(const std::optional<PruneRequest>& request) {
  return connect().connection.ask("cache", {{"request", fields::encode(request)}});
}

void RemoteTestbed::set_power_mode(const Text& mode) {
  // After a loss it is asked again, since an agent that was killed has restored nothing.
  if (!mode && !has_set_mode_) return;
  Link& link = connect();
  has_set_mode_ = mode.has_value();
  link.connection.ask("power_mode", {{"mode", fields::encode(mode)}});
}

}  // namespace headroom
