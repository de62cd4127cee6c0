#include <link.h>
#include <unistd.h>

#include <barrier>
#include <latch>
#include <mutex>
#include <thread>

#include "base/child_process.h"
#include "base/clock.h"
#include "base/mapping.h"
#include "hardware/telemetry/host_sensor.h"
#include "hardware/telemetry/summary.h"
#include "measure/check_pass.h"
#include "measure/graph_workload.h"
#include "measure/job.h"
#include "measure/profile_pass.h"
#include "measure/stage_pass.h"
#include "measure/stopping.h"

namespace headroom {
namespace {

constexpr int64_t warm_up_limit_ns = to_ns(5);

void send(WorkerEvent event) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  event.at_ns = now_ns();
  write_all(worker_events_fd, "the supervisor's pipe", encode(event));
}

// Ends at once, from any thread. Vendor libraries' exit handlers can crash or hang, and have
// nothing to save.
[[noreturn]] void finish(ExitCode code, const std::string& error) {
  send({.exit_code = static_cast<int>(code), .error = error});
  std::quick_exit(static_cast<int>(code));
}

template <typename Work>
void or_finish(const Work& work) {
  try {
    work();
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    finish(error.code(), error.what());
  }
}

template <typename Work>
double milliseconds_of(const Work& work) {
  const int64_t start_ns = now_ns();
  work();
  return to_ms(now_ns() - start_ns);
}

std::vector<TensorInfo> describe(const Tensors& tensors) {
  std::vector<TensorInfo> infos;
  for (const Tensor& tensor : tensors)
    infos.push_back({tensor.name, std::string(name_of(tensor.type)), tensor.shape});
  return infos;
}

void add_loaded_libraries(RuntimeInfo& runtime) {
  // The loader's names are the links that it opened, which an upgrade points elsewhere.
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* context) {
        const fs::path file = library->dlpi_name;
        if (file.has_parent_path())
          static_cast<RuntimeInfo*>(context)->files_read.push_back(fs::absolute(file));
        return 0;
      },
      &runtime);
}

// Lets the other streams follow the first one's decision.
class FollowerRule final : public StoppingRule {
 public:
  explicit FollowerRule(const std::atomic<bool>& stopped) : stopped_(stopped) {}
  bool should_stop(const SampleLog& /*log*/, int64_t /*elapsed_ns*/) override { return stopped_; }

 private:
  const std::atomic<bool>& stopped_;
};

class Worker {
 public:
  Worker(const Job& job, std::span<SampleLog> logs)
      : job_(job),
        logs_(logs.first(logs.size() - 1)),
        pipeline_log_(logs.back()),
        together_(std::ssize(logs_)) {}

  void run() {
    enter("load");
    ModelInstance& model = model_.emplace(job_);
    if (job_.check_pass == calibration_pass) {
      run_calibration_pass(model);
    } else {
      load(model.runner());
      run_loaded(model);
    }
    enter("end");
  }

 private:
  void enter(const std::string& phase) {
    // The model's process may have ended by now.
    if (const Number peak = peak_rss_mb(process_); peak || !record_.memory)
      record_.memory = Memory{peak};
    send({.phase = phase, .record = record_});
  }

  void take_warm_up(const WarmUp& warmed) {
    startup_.warm_up_ms = to_ms(warmed.duration_ns);
    startup_.warm_up_count = warmed.count;
    startup_.warm_up_settled = warmed.settled;
  }

  void load(Runner& runner) {
    if (runner.stream().device().is_cuda()) startup_.context_ms = model_->context_ms();
    startup_.load_ms = milliseconds_of([&] { process_ = runner.graph().session().process(); });
    if (process_ != 0) send({.process = process_});
  }

  void run_loaded(ModelInstance& model) {
    Graph& main = model.runner().graph();
    if (job_.check_pass == inputs_pass) {
      save_declared_inputs(main.inputs(), job_.outputs_folder);
      record_.runtime = main.describe();
      return;
    }
    if (job_.replayed) {
      check_.emplace(model).replay();
      record_.runtime = main.describe();
      return check_->finish(0);
    }
    start_tracing(job_, model.runner());
    run_first(model);
    // A dataset that the scorer cannot use is refused now, not after the timing.
    StagePass pass(model, pipeline_log_);
    capture(model);
    if (job_.check_pass == scoring_pass) return score(pass);
    if (job_.check_pass) return keep_outputs(pass);
    if (job_.profile_pass) {
      enter("profile");
      return run_profile_pass(job_, model.runner(), model.provider().inputs());
    }
    time_all_streams();
    if (job_.with_stages) time_stages(pass);
    if (model.provider().selection() != nullptr && pass.can_repeat() && job_.pipeline_batches > 0)
      top_up(pass);
    if (pass.counts_work() && job_.has_power_sensor() && !model.provider().signature().is_stateful)
      pass.keep_busy(job_.min_duration_s, [&] { enter(pipeline_phase); });
  }

  void run_first(ModelInstance& model) {
    const InputProvider& provider = model.provider();
    model.fit();
    record_.model.emplace();
    if (provider.generative() != nullptr) {
      describe_runtime();
      provider.generative()->describe(model.runner(), record_);
      timing_.scope = "generation";
    } else {
      record_.model = {.input_source = provider.source(),
                       .work_depends_on = provider.inputs_affecting_time(),
                       .inputs = describe(provider.inputs())};
    }
    timing_.batch = provider.batch();
    timing_.axes = provider.axes();
    timing_.streams = std::ssize(logs_);
    timing_.rate_hz = job_.benchmark.find<double>("rate");

    enter("first run");
    Tensors outputs;
    startup_.first_run_ms = milliseconds_of([&] { outputs = model.run_first(); });
    if (provider.generative() != nullptr) return;
    // A check has inputs enough of its own, and each run of a heavy model on the CPU counts.
    model.check(std::move(outputs), !job_.check_pass);
    record_.model->input_source = provider.source();
    record_.model->outputs = describe(model.reference().first_outputs);
    record_.output_check = check_outputs(model.reference());
  }

  void describe_runtime() {
    add_loaded_libraries(record_.runtime.emplace(model_->runner().graph().describe()));
  }

  void capture(ModelInstance& model) {
    if (model.provider().generative() != nullptr) return;
    describe_runtime();
    timing_.scope =
        record_.runtime->copies_inside ? "copies" : job_.benchmark.get<std::string>("scope");
    // A CUDA graph would speed the headline up, and could not be used for samples of other sizes.
    if (model.can_capture_lengths() && !model.provider().has_other_shapes()) {
      enter("graph capture");
      startup_.capture_ms = milliseconds_of([&] { model.capture(); });
    }
    describe_runtime();
  }

  GraphWorkload workload_on(Runner& runner) const {
    return {runner, model_->provider().inputs(),
            model_->provider().generative() == nullptr &&
                job_.benchmark.get<std::string>("scope") == "copies"};
  }

  WarmUp warm_up(Workload& workload) const {
    if (const Number seconds = job_.benchmark.find<double>("warm_up"))
      return warm_up_for(workload, to_ns(*seconds));
    // A GPU's governor takes a few tenths of a second to raise the clock.
    WarmUp result =
        warm_up_until_stable(workload, to_ns(job_.device != "cpu" ? 0.1 : 0.01), warm_up_limit_ns);
    if (timing_.rate_hz) {
      // At a camera's pace the clocks fall again, and that is the state to measure.
      LimitRule half_a_second({.duration_s = 0.5});
      const auto scratch = SampleLog::make();
      result.duration_ns +=
          to_ns(milliseconds_of(
                    [&] { time_at_rate(workload, *timing_.rate_hz, half_a_second, *scratch); }) /
                1e3);
      result.count += scratch->count();
    }
    return result;
  }

  StopLimits limits(size_t stream) const {
    const Parameters& settings = job_.benchmark;
    StopLimits limits{settings.find<int64_t>("iterations"), settings.find<double>("duration"),
                      job_.min_duration_s, settings.get<double>("max_duration"),
                      settings.get<double>("target_error")};
    // Shared out so that the streams' counts add up.
    if (limits.iterations)
      *limits.iterations = (*limits.iterations + static_cast<int64_t>(stream)) / std::ssize(logs_);
    return limits;
  }

  void time_steady(Workload& workload, StoppingRule& rule, SampleLog& log) {
    together_.arrive_and_wait();
    if (timing_.rate_hz) {
      time_at_rate(workload, *timing_.rate_hz, rule, log);
    } else {
      time_back_to_back(workload, rule, log);
    }
  }

  void run_other_stream(size_t stream, std::latch& ready) {
    Runner runner(job_.model, parse_device(job_.device));
    Graph& graph = runner.graph();
    infer(graph.session(), model_->provider().inputs());
    if (record_.runtime->cuda_graph) graph.capture(model_->reference());
    if (const Text failure = graph.describe().cuda_graph_failure) {
      throw MachineError("stream {} could not capture a graph as the first did: {}", stream + 1,
                         *failure);
    }
    GraphWorkload workload = workload_on(runner);
    ready.count_down();
    together_.arrive_and_wait();
    warm_up(workload);
    together_.arrive_and_wait();

    const StopLimits own = limits(stream);
    LimitRule limited(own);
    FollowerRule following(stopped_);
    time_steady(workload, own.iterations ? static_cast<StoppingRule&>(limited) : following,
                logs_[stream]);
    // Freeing a model stalls the device, so nobody does until all have ended and the phase is
    // closed.
    together_.arrive_and_wait();
    together_.arrive_and_wait();
  }

  void time_all_streams() {
    // One at a time, since a capture forbids other threads' CUDA calls. They are detached so that
    // an error here can end the process without waiting for them.
    std::latch ended(std::ssize(logs_) - 1);
    for (size_t stream = 1; stream < logs_.size(); ++stream) {
      const auto ready = std::make_shared<std::latch>(1);
      std::thread([this, stream, ready, &ended] {
        or_finish([&] { run_other_stream(stream, *ready); });
        ended.count_down();
      }).detach();
      ready->wait();
    }
    GraphWorkload workload = workload_on(model_->runner());
    enter("warm-up");
    together_.arrive_and_wait();
    take_warm_up(warm_up(workload));
    together_.arrive_and_wait();

    enter(steady_phase);
    LimitRule rule(limits(0));
    time_steady(workload, rule, logs_[0]);
    stopped_ = true;
    together_.arrive_and_wait();
    timing_.stop_reason = rule.reason();
    enter(job_.with_stages || model_->provider().selection() != nullptr ? "stages" : "end");
    together_.arrive_and_wait();
    ended.wait();
  }

  PhaseReporter reporter() {
    return {std::bind_front(&Worker::enter, this),
            [](double fraction) { send({.fraction = fraction}); }};
  }

  void score(StagePass& pass) {
    const InputProvider& provider = model_->provider();
    if (provider.selection() != nullptr) score_dataset(pass);
    if (provider.generative() != nullptr)
      provider.generative()->score(model_->runner(), record_, reporter());
  }

  void time_stages(StagePass& pass) {
    const InputProvider& provider = model_->provider();
    if (provider.generative() != nullptr) provider.generative()->examine(record_, reporter());
    if (provider.selection() != nullptr || provider.generative() != nullptr) {
      if (job_.with_scores || !pass.can_repeat()) score(pass);
      return;
    }
    const Count count =
        job_.dataset ? job_.dataset->parameters.find_if_declared<int64_t>("num_samples") : Count();
    pass.run_tensors(count && job_.sample_limit ? std::min(count, job_.sample_limit) : count);
    pass.report_times(record_);
  }

  void top_up(StagePass& pass) {
    // The score is kept, whatever happens from here on.
    send({.record = record_});
    pass.top_up();
    pass.report_times(record_);
  }

  void keep_outputs(StagePass& pass) {
    enter("outputs");
    check_.emplace(*model_);
    if (model_->provider().selection() == nullptr) {
      check_->run_tensors();
    } else {
      check_->listen_to(pass);
      score_dataset(pass);
    }
    check_->finish(pass.scored_count());
  }

  void score_dataset(StagePass& pass) {
    // The files that the user asked for are not whole until the pass has ended.
    const auto take_results = [&] {
      pass.report(record_);
      if (record_.outputs) record_.outputs->files.clear();
    };
    int64_t next_progress_ns = 0;
    int64_t next_results_ns = now_ns() + to_ns(1);
    try {
      pass.run_dataset([&](double fraction) {
        const int64_t start_ns = now_ns();
        if (start_ns < next_progress_ns) return;
        next_progress_ns = start_ns + to_ns(0.1);
        send({.fraction = fraction});
        if (start_ns < next_results_ns) return;
        // So that a crash or Ctrl-C loses little, at a cost that stays a small share of the time.
        take_results();
        send({.record = record_});
        next_results_ns = now_ns() + std::max(to_ns(1), 100 * (now_ns() - start_ns));
      });
    } catch (const Error&) {
      take_results();
      send({.record = record_});
      throw;
    }
    pass.report(record_);
  }

  const Job& job_;
  std::span<SampleLog> logs_;
  SampleLog& pipeline_log_;
  // The process ends without freeing the model: after a failed CUDA call, a runtime's destructor
  // may abort before the cause is told.
  std::optional<ModelInstance> model_;
  std::optional<CheckPass> check_;
  pid_t process_ = 0;
  Record record_;
  Timing& timing_ = record_.timing.emplace();
  Startup& startup_ = record_.startup.emplace();
  std::barrier<> together_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace

void run_worker() {
  become_supervised();
  or_finish([] {
    const Job job = decode_job(read_all(STDIN_FILENO, "the job", 64 * mebibyte));
    const Mapping shared = Mapping::shared(worker_samples_fd);
    Worker worker(job, {reinterpret_cast<SampleLog*>(shared.bytes().data()),
                        shared.bytes().size() / sizeof(SampleLog)});
    // Caught in here, so that the worker still stands under any threads that are running.
    or_finish([&] { worker.run(); });
    finish(ExitCode::done, "");
  });
  std::abort();
}

}  // namespace headroom
