#include "app/run/server_run.h"

#include <thread>

#include "analysis/estimate/token_traffic.h"
#include "app/run/serving_limits.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/interrupt.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "hardware/platform/gpu.h"
#include "hardware/platform/host.h"
#include "hardware/probe/ceiling.h"
#include "hardware/telemetry/host_sensor.h"
#include "hardware/telemetry/sampler.h"
#include "hardware/telemetry/summary.h"
#include "measure/device_lock.h"
#include "measure/serving/http_streams.h"
#include "measure/serving/server_facts.h"
#include "measure/serving/server_process.h"
#include "measure/serving/settings.h"
#include "record/serving_load.h"

namespace headroom {
namespace {

constexpr int64_t usual_prompt_tokens = 512;
constexpr size_t max_load_bytes = 2048 * mebibyte;

// llama.cpp prints "offloaded 31/33 layers to GPU" as it loads.
Number offloaded_share(const std::string& output) {
  const size_t end = output.rfind(" layers to GPU");
  if (end == std::string::npos) return {};
  const size_t start = output.rfind(' ', end - 1) + 1;
  const Texts counts = split(output.substr(start, end - start), '/');
  const Number all = parse_number(counts.back());
  return counts.size() == 2 && all > 0.0 ? parse_number(counts[0]).value_or(0) / *all : Number();
}

class ServerRun {
 public:
  ServerRun(const Scenario& scenario, const ServerInputs& inputs, Record& record,
            Progress& progress)
      : scenario_(scenario),
        settings_(scenario.server.value().parameters),
        limits_(scenario.benchmark.parameters.get<Texts>("require")),
        endpoint_(parse_endpoint(settings_.get<std::string>("url"))),
        api_key_(inputs.api_key),
        questions_(endpoint_.root, api_key_),
        prompts_(settings_, inputs.prompts),
        record_(record),
        server_(record.server.emplace(Server{endpoint_.root})),
        progress_(progress) {}

  void prepare(const Texts& command) {
    const auto start = settings_.get<Texts>("command");
    const auto listener = endpoint_.is_loopback ? find_listener(endpoint_.port) : std::nullopt;
    server_.is_local = endpoint_.is_loopback && !(listener && listener->is_tunnel);
    if (server_.is_local) {
      describe_this_machine(command);
    } else {
      record_.context = Context{};
      const Context here = describe_host(SystemFiles());
      std::tie(record_.context->headroom_version, record_.context->started_at,
               record_.context->command) =
          std::tie(here.headroom_version, here.started_at, command);
    }
    const Text silence = questions_.why_silent();
    if (start.empty() && silence)
      throw MachineError("no server answers at {}: {}. Start it, or give its command after --",
                         endpoint_.root, *silence);
    if (!start.empty() && !silence)
      throw MachineError("a server already answers at {}, and would be measured in the place of {}",
                         endpoint_.root, start[0]);
    const int64_t start_ns = now_ns();
    if (!start.empty()) process_.emplace(start);
    wait_until_ready(start_ns);
    dialect_ = questions_.identify(settings_, server_);
    warm_up(start_ns);
    questions_.describe_loaded(server_);
    if (process_ && !server_.gpu_share)
      server_.gpu_share = offloaded_share(process_->first_output());
    if (const auto owner = server_.is_local ? find_listener(endpoint_.port) : std::nullopt)
      processes_ = process_tree(owner->process);
  }

  void apply_loads() {
    const Number rate = scenario_.benchmark.parameters.find<double>("rate");
    std::vector<int64_t> clients =
        settings_.find<std::vector<int64_t>>("clients").value_or(std::vector<int64_t>());
    if (clients.empty() && !rate && limits_.has_any_for_each_load()) return search_rate();
    if (clients.empty() && !rate) clients = {1, 8};
    for (const int64_t count : clients) measure(count, {});
    if (rate) measure(1, rate);
    judged_ = record_.serving;
  }

  void conclude(Outcome& outcome) {
    if (!record_.runs.empty()) {
      const auto runs = collect(record_.runs, [](const Run& run) { return &run; });
      record_.telemetry = combine_telemetry(runs);
      server_.memory_mb = combine_memory(runs).peak_rss_mb;
    }
    judge_record(limits_.others(), outcome);
    append(record_.requirements, limits_.check(judged_));
  }

 private:
  void describe_this_machine(const Texts& command) {
    const Text named = scenario_.benchmark.parameters.find<std::string>("device");
    const Device device = named              ? parse_device(*named)
                          : gpu_if_present() ? Device{Device::Kind::cuda}
                                             : Device();
    gpu_ = describe_machine(scenario_.platform.parameters, device, command, record_, progress_);
    const HeadroomGpu* gpu = gpu_ ? &*gpu_ : nullptr;
    record_.ceiling = recall_ceiling(record_.context.value(), gpu);
    lock_.emplace(gpu, endpoint_.root, progress_, true);
    sensors_.emplace(SystemFiles(), gpu, gpu != nullptr ? &record_.context->gpu.value() : nullptr);
  }

  void wait_until_ready(int64_t start_ns) {
    const auto limit_s = settings_.get<double>("start_timeout");
    while (!questions_.is_ready()) {
      progress_.update("Waiting for the server to get ready", {});
      if (process_) process_->check_alive();
      if (to_seconds(now_ns() - start_ns) > limit_s)
        throw MachineError(
            "no server was ready at {} after {} s; check the port, or raise server.start_timeout",
            endpoint_.root, limit_s);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }

  LoadPlan plan_for(int64_t requests, int64_t word_count, int64_t output_tokens) {
    LoadPlan plan{endpoint_.root + dialect_.path(),
                  api_key_,
                  settings_.get<double>("stall_timeout"),
                  {},
                  output_tokens};
    // They are all made beforehand, so that no request is late for it.
    for (size_t bytes = 0; std::ssize(plan.bodies) < requests;) {
      bytes +=
          plan.bodies.emplace_back(dialect_.body(prompts_.next(word_count), output_tokens)).size();
      if (bytes > max_load_bytes)
        throw InputError("the requests of one load are over the limit of 2 GiB; send fewer");
    }
    return plan;
  }

  // A server that refuses a share of its requests is still worth measuring.
  Answer ask_once(int64_t word_count) {
    constexpr int64_t warm_up_tokens = 8;
    constexpr int tries = 4;
    for (int attempt = 1;; ++attempt) {
      LoadPlan plan = plan_for(1, word_count,
                               std::min(warm_up_tokens, settings_.get<int64_t>("output_tokens")));
      plan.label = "Warming up";
      const LoadResult result = apply_load(plan, progress_);
      throw_if_interrupted();
      const Answer& answer = result.answers.at(0);
      if (!answer.failure) return answer;
      if (process_) process_->check_alive();
      const bool is_refused = answer.status >= 400 && answer.status < 500 && answer.status != 429;
      if (is_refused && any_of(dialect_.extra_keys.items(), [&](const auto& item) {
            return contains(*answer.failure, item.key());
          })) {
        dialect_.extra_keys = Json::object();
      } else if (is_refused || attempt == tries) {
        const bool lacks_key = answer.status == 401 || answer.status == 403;
        throw Error(
            is_refused ? ExitCode::bad_input : ExitCode::machine_cannot,
            fmt::format("{} gave no answer: {}{}", endpoint_.root,
                        summarize_load(plan, result, {}).errors.at(0),
                        lacks_key ? fmt::format(". Put its key in {}", api_key_variable) : ""));
      }
    }
  }

  // The server's own count tells how many words give the wanted length, its chat template included.
  void warm_up(int64_t start_ns) {
    constexpr int64_t few_words = 4;
    const Answer first = ask_once(few_words);
    if (process_) server_.startup_s = to_seconds(first.chunks_ns.front() - start_ns);
    if (!prompts_.makes_up()) return;
    const int64_t wanted = settings_.find<int64_t>("prompt_tokens").value_or(usual_prompt_tokens);
    const int64_t short_tokens = first.prompt_tokens.value_or(few_words);
    // The first guess is short, since a prompt that is too long may be refused.
    word_count_ = 6 * few_words;
    for (int guess = 0; guess < 2; ++guess) {
      // Fewer tokens than words were cut off by the server, and more words would not help.
      const int64_t added = std::max(ask_once(word_count_).prompt_tokens.value_or(0) - short_tokens,
                                     word_count_ - few_words);
      if (added > 0)
        word_count_ = std::max(
            few_words, few_words + ((word_count_ - few_words) * (wanted - short_tokens) / added));
    }
  }

  Number bandwidth_share(const ServingLoad& load) const {
    const bool is_shared = record_.platform && record_.platform->target_host == "aarch64";
    const bool is_on_gpu =
        server_.gpu_share >= 1.0 ||
        (!server_.gpu_share && record_.runs.back().telemetry.gpu_load_percent > 50.0);
    Number ceiling = record_.ceiling ? record_.ceiling->bandwidth_gb_per_s : Number();
    if (!ceiling && record_.platform && (gpu_ || is_shared))
      ceiling = record_.platform->bandwidth_gb_per_s;
    if (!(ceiling > 0.0) || (gpu_ && !is_shared && !is_on_gpu) || !questions_.model_file() ||
        processes_.empty())
      return {};
    const fs::path folder = fmt::format("/proc/{}/cwd", processes_[0]);
    const Number used = generation_gb_per_s(folder / *questions_.model_file(), load);
    return used ? *used / *ceiling : Number();
  }

  LoadResult apply_with_telemetry(const LoadPlan& plan) {
    if (!sensors_) return apply_load(plan, progress_);
    HostSensor host{SystemFiles()};
    host.watch_all(processes_);
    const int64_t origin_ns = now_ns();
    Sampler sampler(sensors_->with(host), origin_ns);
    LoadResult result = apply_load(plan, progress_);
    Run& run = record_.runs.emplace_back();
    run.label = plan.label;
    run.timeline = sampler.finish();
    run.phases = {{steady_phase, to_seconds(result.start_ns - origin_ns),
                   to_seconds(result.end_ns - origin_ns)}};
    // The server was on the GPU before the load began, and is no intruder.
    for (TelemetrySample& sample : run.timeline) sample.gpu_process_count.reset();
    summarize_telemetry(run, sensors_->power_source, gpu_ && gpu_->integrated != 0);
    return result;
  }

  // Returns whether the load met the limits.
  bool measure(int64_t clients, Number rate, int64_t usual_requests = 32) {
    LoadPlan plan =
        plan_for(settings_.find<int64_t>("requests")
                     .value_or(rate ? usual_requests : std::max<int64_t>(8, 4 * clients)),
                 word_count_, settings_.get<int64_t>("output_tokens"));
    if (!rate && std::ssize(plan.bodies) < clients)
      throw InputError("{} requests are too few for {} clients", plan.bodies.size(), clients);
    std::tie(plan.clients, plan.rate_per_s) = std::pair(clients, rate);
    plan.label = describe_load({clients, rate});
    const bool counts_preemptions = server_.software.value_or("").starts_with("vLLM");
    const int64_t earlier = counts_preemptions ? questions_.preemptions().value_or(0) : 0;
    const LoadResult result = apply_with_telemetry(plan);
    if (result.answers.empty()) throw_if_interrupted();
    ServingLoad& load =
        record_.serving.emplace_back(summarize_load(plan, result, limits_.for_a_request()));
    if (sensors_) {
      load.power_w = energy_per_unit(record_.runs.back(), steady_phase, 1);
      if (load.power_w && load.output_tokens_per_s > 0.0)
        load.energy_per_token_j = *load.power_w / *load.output_tokens_per_s;
      load.bandwidth_share = bandwidth_share(load);
    }
    const bool meets = limits_.hold_for(load) && load.failed == 0 && (!rate || kept_up(result));
    if (limits_.has_any_for_each_load()) load.meets_limits = meets;
    throw_if_interrupted();
    // A server that dies closes its connections before it has ended.
    if (process_ && load.failed > 0) std::this_thread::sleep_for(std::chrono::seconds(1));
    if (process_) process_->check_alive();
    if (counts_preemptions) load.preemptions = questions_.preemptions().value_or(earlier) - earlier;
    return meets;
  }

  // The rate doubles from half of one client's until it fails, and the last step is then halved.
  void search_rate() {
    constexpr int most_steps = 12;
    constexpr double resolution = 1.1;
    const bool can_meet = measure(1, {});
    const ServingLoad alone = record_.serving.back();
    judged_ = {alone};
    Number highest;
    Number failing;
    double rate = alone.requests_per_s.value_or(0) / 2;
    for (int step = 0; can_meet && step < most_steps; ++step) {
      // A queue shows only in a load that lasts many times as long as a request.
      const double requests = std::clamp(20 * rate / alone.requests_per_s.value(), 32.0, 2000.0);
      if (measure(1, rate, std::llround(requests))) {
        server_.highest_rate_per_s = highest = rate;
        judged_ = {record_.serving.back()};
      } else {
        failing = rate;
        if (!highest) judged_ = {record_.serving.back()};
      }
      if ((highest && failing && *failing / *highest <= resolution) || (!highest && step == 2))
        break;
      rate = highest && failing ? std::sqrt(*highest * *failing) : highest ? 2 * rate : rate / 2;
    }
  }

  const Scenario& scenario_;
  const Parameters& settings_;
  ServingLimits limits_;
  Endpoint endpoint_;
  std::string api_key_;
  ServerQuestions questions_;
  PromptSource prompts_;
  Record& record_;
  Server& server_;
  Progress& progress_;
  std::optional<HeadroomGpu> gpu_;
  std::optional<DeviceLock> lock_;
  std::optional<DeviceSensors> sensors_;
  std::optional<ServerProcess> process_;
  std::vector<pid_t> processes_;
  ChatDialect dialect_;
  int64_t word_count_ = 0;
  // The limits are held against these loads, which a search leaves its failures out of.
  std::vector<ServingLoad> judged_;
};

}  // namespace

void to_json(Json& json, const ServerInputs& value) {
  json = {{"api_key", value.api_key}, {"prompts", Json::array()}};
  for (const ChatPrompt& prompt : value.prompts)
    json["prompts"].push_back({prompt.text, base64(prompt.picture)});
}

void from_json(const Json& json, ServerInputs& value) {
  value.api_key = json.at("api_key");
  for (const Json& prompt : json.at("prompts"))
    value.prompts.push_back({prompt.at(0), from_base64(prompt.at(1).get<std::string>())});
}

ServerInputs read_server_inputs(const Scenario& scenario, Progress& progress) {
  const Parameters& settings = scenario.server.value().parameters;
  const Endpoint endpoint = parse_endpoint(settings.get<std::string>("url"));
  if (!settings.get<Texts>("command").empty() && !endpoint.is_loopback)
    throw InputError(
        "a server that Headroom starts is at localhost; to start it on another machine, add "
        "--target");
  if (settings.has("prompts") && settings.has("prompt_tokens"))
    throw InputError(
        "prompts from a file have their own length, so --prompt-tokens does not apply");
  const ServingLimits limits(scenario.benchmark.parameters.get<Texts>("require"));
  const PromptSource checked(settings, {});
  ServerInputs inputs{std::string(trim(environment(api_key_variable).value_or("")))};
  if (one_line(inputs.api_key) != inputs.api_key)
    throw InputError("{} has a control character", api_key_variable);
  if (const Text file = settings.find<std::string>("prompts"))
    inputs.prompts = read_prompts(fetch_file(parse_resource(*file), progress));
  return inputs;
}

Outcome run_server(const Scenario& scenario, const ServerInputs& inputs, const Texts& command,
                   Progress& progress) {
  Outcome outcome{
      {.kind = "serving", .name = scenario_name(scenario), .scenario = resolved_json(scenario)},
      {}};
  ServerRun run(scenario, inputs, outcome.record, progress);
  try {
    run.prepare(command);
    run.apply_loads();
  } catch (const Error& error) {
    // What a server prints may hold the key that it was given.
    outcome.failure = Error(error.code(), inputs.api_key.empty()
                                              ? error.what()
                                              : replace_all(error.what(), inputs.api_key, "***"));
    if (outcome.record.serving.empty()) throw Error(*outcome.failure);
  }
  run.conclude(outcome);
  return outcome;
}

}  // namespace headroom
