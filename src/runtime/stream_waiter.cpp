#include "runtime/stream_waiter.h"

#include <thread>
#include <utility>

#include "base/clock.h"
#include "base/cuda.h"

namespace headroom {

bool StreamWaiter::is_idle() const {
  int32_t answer = 0;
  call_plugin(cuda_queue_api().is_idle, stream_.native(), &answer);
  return answer != 0;
}

void StreamWaiter::wait() {
  constexpr int64_t margin_ns = 150'000;
  constexpr int64_t most_overtime_ns = 2'000'000;
  const int64_t start_ns = now_ns();
  const uintptr_t graphs = std::exchange(pending_, 0);
  int64_t& usual_ns = usual_ns_[graphs];
  const int64_t sleep_ns = usual_ns * 9 / 10 - lateness_ns_ - margin_ns;
  lateness_ns_ -= lateness_ns_ / 64;
  if (graphs != 0 && sleep_ns > margin_ns && !is_idle()) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(sleep_ns));
    lateness_ns_ = std::max(lateness_ns_, now_ns() - start_ns - sleep_ns);
    // How long the work took is not known now, only that it was less than was thought.
    if (is_idle()) return void(usual_ns /= 2);
  }
  while (!is_idle()) {
    if (now_ns() - start_ns > usual_ns + most_overtime_ns)
      call_plugin(cuda_queue_api().sleep_until_idle, stream_.native());
    std::this_thread::yield();
  }
  // It follows the shortest waits, since sleeping too long is what costs time.
  const int64_t took_ns = now_ns() - start_ns;
  usual_ns = std::min(took_ns, usual_ns + (took_ns - usual_ns) / 8);
}

}  // namespace headroom
