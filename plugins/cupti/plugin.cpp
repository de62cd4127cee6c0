// Records kernels, copies and API calls through CUPTI: in Headroom's worker, or injected into a
// user's program. Nothing that goes wrong here may stop that program.
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <thread>
#include <utility>

#include "common/boundary.h"
#include "common/library.h"
#include "cupti/event_file.h"

namespace headroom::plugin {
namespace {

constexpr size_t buffer_bytes = size_t{1} << 20U;

// A process holds one CUPTI, so one that its runtime has brought comes first.
Library load_cupti() {
  if (const char* named = std::getenv("HEADROOM_CUPTI"))
    return {named, "HEADROOM_CUPTI cannot be loaded"};
  int driver = 13000;
  if (void* cuda = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD)) {
    if (void* version = dlsym(cuda, "cuDriverGetVersion"))
      reinterpret_cast<int (*)(int*)>(version)(&driver);
  }
  for (const int flags : {RTLD_NOLOAD, 0}) {
    for (const std::string folder :
         {"", "/usr/local/cuda/lib64/", "/usr/local/cuda/extras/CUPTI/lib64/"}) {
      for (const std::string& suffix : {"." + std::to_string(driver / 1000),
                                        "." + std::to_string(driver / 1000 - 1), std::string()}) {
        const std::string file = folder + "libcupti.so" + suffix;
        if (dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | flags) != nullptr) return {file, ""};
      }
    }
  }
  throw std::runtime_error(
      "libcupti.so is not on the library path; install CUDA's cuda-cupti, or name it in "
      "HEADROOM_CUPTI");
}

// As nvprof names them, so that its logs compare with ours.
const char* copy_name(uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD: return "[CUDA memcpy HtoD]";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH: return "[CUDA memcpy DtoH]";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD: return "[CUDA memcpy DtoD]";
    default: return "[CUDA memcpy]";
  }
}

class Tracer {
 public:
  // CUPTI's callbacks carry no pointer of ours. It is never freed, since they come until the end.
  static inline Tracer* current = nullptr;

  explicit Tracer(const std::string& folder) : file_(folder) {}

  void start() {
    try {
      enable();
    } catch (const std::exception& error) {
      file_.add_problem(std::string("Kernels were not profiled: ") + error.what() + ".");
      stop();
      return;
    }
    // So that little is lost if the program is killed.
    std::thread([this] {
      do {
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
      } while (collect());
    }).detach();
  }

  void stop() {
    // A child of a fork inherits the exit handler, and no CUDA.
    if (getpid() != process_) return;
    const std::scoped_lock lock(flushing_);
    if (std::exchange(stopped_, true)) return;
    if (is_enabled_)
      HEADROOM_NEED(*cupti_, cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (lost_ > 0)
      file_.add_problem(std::to_string(lost_) +
                        " kernel(s) or call(s) were lost or had not ended.");
    file_.add({HEADROOM_TRACE_END}, "");
    file_.flush();
  }

 private:
  void check(CUptiResult result) const {
    if (result == CUPTI_SUCCESS) return;
    const char* name = "an unknown error";
    HEADROOM_NEED(*cupti_, cuptiGetResultString)(result, &name);
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
      throw std::runtime_error(
          "CUPTI needs privileges here, as it does on a Jetson; run with sudo");
    throw std::runtime_error(
        std::string("CUPTI answered ") + name +
        "; on a Jetson it needs sudo, and it cannot run beside another profiler");
  }

  void enable() {
    const Library& cupti = cupti_.emplace(load_cupti());
    next_record_ = HEADROOM_NEED(cupti, cuptiActivityGetNextRecord);
    call_name_ = HEADROOM_NEED(cupti, cuptiGetCallbackName);
    dropped_ = HEADROOM_NEED(cupti, cuptiActivityGetNumDroppedRecords);
    check(HEADROOM_NEED(cupti, cuptiActivityRegisterCallbacks)(give_buffer, take_buffer));
    // The first reading may take long, as CUPTI starts.
    for (int reading = 0; reading < 2; ++reading) {
      uint64_t its_ns = 0;
      check(HEADROOM_NEED(cupti, cuptiGetTimestamp)(&its_ns));
      offset_ns_ =
          std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count() -
          static_cast<int64_t>(its_ns);
    }
    for (const auto kind :
         {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
          CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER})
      check(HEADROOM_NEED(cupti, cuptiActivityEnable)(kind));
    is_enabled_ = true;
  }

  bool collect() {
    const std::scoped_lock lock(flushing_);
    if (!stopped_) HEADROOM_NEED(*cupti_, cuptiActivityFlushAll)(0);
    return !stopped_;
  }

  static void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
    *buffer = static_cast<uint8_t*>(std::aligned_alloc(8, buffer_bytes));
    *size = *buffer != nullptr ? buffer_bytes : 0;
    *most_records = 0;
  }

  static void take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t /*size*/,
                          size_t used) {
    HeadroomError ignored;
    guarded(&ignored, [&] {
      for (CUpti_Activity* record = nullptr;
           current->next_record_(buffer, used, &record) == CUPTI_SUCCESS;)
        current->take(*record);
      size_t dropped = 0;
      current->dropped_(context, stream, &dropped);
      current->lost_ += dropped;
      current->file_.flush();
    });
    std::free(buffer);
  }

  // Each version of CUPTI adds fields at a record's end, so the oldest layout reads them all.
  void take(const CUpti_Activity& record) {
    if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel4&>(record);
      add(HEADROOM_TRACE_KERNEL, kernel, kernel.streamId,
          kernel.name != nullptr ? kernel.name : "a kernel with no name");
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const auto& copy = reinterpret_cast<const CUpti_ActivityMemcpy&>(record);
      add(HEADROOM_TRACE_COPY, copy, copy.streamId, copy_name(copy.copyKind));
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      const auto& fill = reinterpret_cast<const CUpti_ActivityMemset&>(record);
      add(HEADROOM_TRACE_COPY, fill, fill.streamId, "[CUDA memset]");
    } else if (record.kind == CUPTI_ACTIVITY_KIND_RUNTIME ||
               record.kind == CUPTI_ACTIVITY_KIND_DRIVER) {
      const auto& call = reinterpret_cast<const CUpti_ActivityAPI&>(record);
      const char* name = "an unknown call";
      call_name_(record.kind == CUPTI_ACTIVITY_KIND_DRIVER ? CUPTI_CB_DOMAIN_DRIVER_API
                                                           : CUPTI_CB_DOMAIN_RUNTIME_API,
                 call.cbid, &name);
      // As in cudaMalloc_v3020.
      add(HEADROOM_TRACE_CALL, call, call.threadId,
          std::string_view(name).substr(0, std::string_view(name).find("_v")));
    }
  }

  template <typename Record>
  void add(uint32_t kind, const Record& record, uint32_t track, std::string_view name) {
    if (record.start == 0 || record.end < record.start) {
      lost_ += kind != HEADROOM_TRACE_CALL ? 1 : 0;
      return;
    }
    file_.add(
        {kind, 0, track, record.correlationId, static_cast<int64_t>(record.start) + offset_ns_,
         static_cast<int64_t>(record.end) + offset_ns_},
        name);
  }

  EventFile file_;
  pid_t process_ = getpid();
  std::optional<Library> cupti_;
  decltype(cuptiActivityGetNextRecord)* next_record_ = nullptr;
  decltype(cuptiGetCallbackName)* call_name_ = nullptr;
  decltype(cuptiActivityGetNumDroppedRecords)* dropped_ = nullptr;
  int64_t offset_ns_ = 0;
  std::atomic<size_t> lost_ = 0;
  std::mutex flushing_;
  bool is_enabled_ = false;
  bool stopped_ = false;
};

void stop() {
  if (Tracer::current != nullptr) Tracer::current->stop();
}

int start(const char* folder, HeadroomError* error) {
  return guarded(error, [&] {
    if (Tracer::current != nullptr) return;
    Tracer::current = new Tracer(folder);
    Tracer::current->start();
    std::atexit(stop);
    // Headroom's own workers end so, to skip the handlers of vendors' libraries.
    std::at_quick_exit(stop);
  });
}

}  // namespace
}  // namespace headroom::plugin

HEADROOM_EXPORT const HeadroomTraceApi* headroom_trace_plugin() {
  static const HeadroomTraceApi table = {HEADROOM_TRACE_ABI, headroom::plugin::start,
                                         headroom::plugin::stop};
  return &table;
}

// The driver calls this from cuInit.
HEADROOM_EXPORT int InitializeInjection() {  // NOLINT(readability-identifier-naming)
  HeadroomError ignored;
  if (const char* folder = std::getenv(HEADROOM_TRACE_FOLDER_VARIABLE))
    headroom::plugin::start(folder, &ignored);
  return 1;
}
