
#include <unistd.h>

#include <csignal>
#include <random>

#include "app/remote/host_connection.h"
#include "app/remote/inbound_store.h"
#include "app/remote/testbed.h"
#include "app/remote/wire.h"
#include "app/run/identity.h"
#include "app/run/server_run.h"
#include "base/installation.h"
#include "base/interrupt.h"
#include "base/json_fields.h"
#include "base/resource/cache.h"
#include "base/resource/cache_use.h"
#include "data/dataset.h"
#include "record/serialize.h"

namespace headroom {
namespace {

class Agent {
 public:
  explicit Agent(HostConnection& host)
      : host_(host),
        cache_(fs::absolute(cache_folder())),
        workspace_(cache_ / "jobs" /
                   fmt::format("{}-{:08x}", std::time(nullptr), std::random_device()())),
        store_(cache_) {
    // The host may have copied this build into the cache.
    hold_cached(own_executable());
    hold_cached(workspace_);
    hold_cached(cache_ / scratch_entry);
  }

  void serve() {
    host_.send({{"answer", {{"cache", cache_}, {"workspace", workspace_}}}});
    while (const auto incoming = host_.next()) {
      const Json& message = incoming->message;
      if (message.contains("put")) {
        store_.put(message["put"], incoming->bytes, message.at("is_last"));
        continue;
      }
      try {
        host_.send({{"answer", answer(message.at("ask"), message)}});
      } catch (const std::exception& exception) {
        host_.send({{"error", pack_error(as_error(exception))},
                    {"is_ending", interrupting_signal() != 0}});
      }
    }
  }

 private:
  Json answer(const std::string& question, const Json& asked) {
    if (question == "begin") {
      trials_ = testbed_.emplace(asked.at("command"), host_).trials();
      return testbed_->facts().host_name;
    }
    Testbed& testbed = testbed_.value();
    if (question == "facts") return testbed.facts();
    if (question == "accelerator") return testbed.accelerator();
    if (question == "target") return testbed.target_for(asked.at("platform"), asked.at("device"));
    if (question == "stamp") return stamp_environment(asked.at("software"));
    if (question == "cache") {
      std::optional<PruneRequest> request;
      fields::decode(asked, "request", request);
      return testbed.cache(request);
    }
    if (question == "missing" || question == "link") {
      trim_cache(host_);
      for (const char* part : {"received/files", "received/trees"}) claim_cached(cache_ / part);
    }
    if (question == "missing") return store_.missing(asked.at("sizes"));
    if (question == "time_variant") return trials_->time(asked.at("variant"), asked.at("length"));
    if (question == "score_variant") return trials_->score(asked.at("variant"));
    if (question == "fingerprint") {
      Block dataset = asked.at("dataset");
      prepare_dataset(dataset, host_);
      return fingerprint_of(dataset);
    }
    if (question == "confirm") {
      testbed.confirm(asked.at("platform"), asked.at("device"));
    } else if (question == "link") {
      store_.link(asked.at("tree"), asked.at("entries"));
    } else if (question == "collect") {
      return_files(workspace_ / asked.at("folder").get<std::string>());
    } else if (question == "clear") {
      fs::remove_all(workspace_);
    } else if (question == "power_mode") {
      testbed.set_power_mode(asked.at("mode").is_null() ? Text()
                                                        : asked["mode"].get<std::string>());
    } else {
      return pack_outcome(work(testbed, question, asked));
    }
    return nullptr;
  }

  Outcome work(Testbed& testbed, const std::string& question, const Json& asked) {
    if (question == "optimize") return testbed.optimize(asked.at("scenario"));
    if (question == "probe") return testbed.probe(asked.at("request"), asked.at("choice"));
    if (question == "serve")
      return run_server(asked.at("scenario"), asked.at("inputs"), testbed.command(), host_);
    if (question == "time_program")
      return testbed.time(asked.at("job"), asked.at("name"), asked.at("choice"));
    const RecordListener so_far = [&](const Record& record) { host_.send({{"so_far", record}}); };
    if (question == "flow")
      return testbed.run_flow(asked.at("file"), asked.at("compares_isolations"), so_far);
    ensure(question == "run", "a known question");
    return run_scenario(asked.at("scenario"), testbed.command(), host_, so_far);
  }

  Json pack_outcome(const Outcome& outcome) {
    // Until the host says that it has it. A send may succeed, and never arrive.
    try {
      write_atomically(workspace_ / "result.json", record_text(outcome.record));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the host still gets it.
    }
    Json packed = {{"record", outcome.record}, {"trace", outcome.trace}};
    if (outcome.failure) packed["failure"] = pack_error(*outcome.failure);
    return packed;
  }

  void return_files(const fs::path& folder) {
    if (!fs::exists(folder)) return;
    for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
      if (!fs::is_regular_file(file)) continue;
      std::ifstream stream = open_stream(file);
      for (std::string piece(mebibyte, '\0'); stream;) {
        stream.read(piece.data(), std::ssize(piece));
        if (!host_.send({{"file", file.lexically_relative(folder)}, {"is_last", !stream}},
                        std::string_view(piece).substr(0, stream.gcount())))
          return;
      }
    }
  }

  HostConnection& host_;
  fs::path cache_;
  fs::path workspace_;
  InboundStore store_;
  std::optional<Testbed> testbed_;
  std::unique_ptr<Trials> trials_;
};

}  // namespace

void run_agent(double patience_s) {
  catch_interrupts();
  // Its threads end with the process.
  HostConnection host(patience_s);
  Agent(host).serve();
  // What a user's program has left in the background.
  std::signal(SIGTERM, SIG_IGN);
  kill(0, SIGTERM);
  _exit(0);
}

}  // namespace headroom
