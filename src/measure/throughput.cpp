#include "measure/throughput.h"

#include <future>

#include "base/relay_thread.h"
#include "runtime/frame_uploader.h"

namespace headroom {
namespace {

// Runs tasks one after another. Each one's future carries its result or its error.
template <typename Result>
class TaskThread {
 public:
  template <typename Work>
  std::future<Result> start(Work work) {
    Task task(std::move(work));
    std::future<Result> result = task.get_future();
    thread_.hand_over(std::move(task));
    return result;
  }

 private:
  using Task = std::packaged_task<Result()>;
  RelayThread<Task> thread_{[](Task task) { task(); }};
};

// Returns when the last of the responses was finished.
int64_t finish_all(const std::vector<Response>& responses) {
  for (const Response& response : responses) {
    try {
      response.finish();
    } catch (const NonFiniteOutput&) {
      continue;
    }
  }
  return now_ns();
}

class OverlappedRun {
 public:
  OverlappedRun(ModelInstance& model, std::vector<LoadedSample> samples)
      : model_(model), samples_(std::move(samples)) {
    // A pipeline may take its prompts from the annotations, and parsing those is not its work.
    for (LoadedSample& loaded : samples_) {
      auto& truth = loaded.sample.truth;
      if (!truth || !model.provider().signature().reads_annotations) continue;
      truth = [known = truth(loaded.inputs.get<SharedImage>(image_value).size())](Size) {
        return known;
      };
    }
  }

  // Returns nothing if first-run work came in between.
  Number try_window() {
    constexpr int64_t most_batches = 200;
    // After these, all three threads are at work and the uploader has its buffers.
    constexpr int64_t untimed_batches = 3;
    constexpr int64_t window_ns = to_ns(0.5);
    // No other thread may use the GPU during a capture.
    for (const LoadedSample& sample : samples_) {
      if (model_.must_adapt_to(sample)) model_.adapt_to(sample);
    }
    std::optional<FrameUploader> uploader;
    TaskThread<Samples> uploading;
    TaskThread<int64_t> finishing;
    const auto upload = [&](int64_t turn) {
      return uploading.start([&, turn] { return uploaded_batch(turn, uploader); });
    };
    std::future<Samples> next = upload(0);
    std::future<int64_t> last;
    int64_t start_ns = 0;
    for (int64_t turn = 0;; ++turn) {
      Samples batch = next.get();
      next = upload(turn + 1);
      if (model_.must_adapt_to(batch[0])) return {};
      std::vector<Response> responses = model_.submit(batch);
      if (model_.runner().clock().has_first_run_work) return {};
      // The pictures stay on the GPU until their responses are finished.
      std::future<int64_t> before = std::exchange(
          last, finishing.start([batch = std::move(batch), responses = std::move(responses)] {
            return finish_all(responses);
          }));
      if (turn == 0) continue;
      const int64_t before_ns = before.get();
      if (turn == untimed_batches) start_ns = before_ns;
      const int64_t count = turn + 1 - untimed_batches;
      // Whole rounds give every sample the same weight.
      if (count > 1 && count % std::ssize(samples_) == 0 &&
          (count >= most_batches || now_ns() - start_ns > window_ns))
        return static_cast<double>(count * size_) / to_seconds(last.get() - start_ns);
    }
  }

 private:
  using Samples = std::vector<LoadedSample>;

  Samples uploaded_batch(int64_t turn, std::optional<FrameUploader>& uploader) const {
    if (uploads_ && !uploader) uploader.emplace(parse_device(model_.job().device));
    Samples batch;
    for (int64_t i = turn * size_; i < (turn + 1) * size_; ++i) {
      LoadedSample& sample = batch.emplace_back(samples_[i % samples_.size()]);
      if (auto* picture = sample.inputs.get_if<SharedImage>(image_value); picture && uploader)
        *picture = uploader->upload(picture->pixels);
    }
    return batch;
  }

  ModelInstance& model_;
  Samples samples_;
  int64_t size_ = model_.provider().batch();
  bool uploads_ = model_.pipeline().preprocesses_on_gpu(model_.runner());
};

}  // namespace

Number measure_throughput(ModelInstance& model, std::vector<LoadedSample> samples) {
  // Each new shape and each capture costs an attempt, which then ends at once.
  constexpr int most_attempts = 8;
  OverlappedRun run(model, std::move(samples));
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    if (const Number rate = run.try_window()) return rate;
  }
  return {};
}

}  // namespace headroom
