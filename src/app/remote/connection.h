// A Connection is the host's end of a conversation with Headroom's agent on a target.
#pragma once

#include <functional>

#include "app/remote/heartbeat.h"
#include "app/remote/shell.h"

namespace headroom {

class Connection {
 public:
  // Connects, copies Headroom if it must, and starts the agent.
  Connection(const Address& address, Progress& progress);

  // A listener gets each message that comes before an answer and is not progress.
  using Listener = std::function<void(const Json& message, std::string_view bytes)>;
  // Returns the agent's answer. Throws its error with the target's name, or MachineLost. Ctrl-C is
  // passed on.
  Json ask(const std::string& question, Json details = Json::object(),
           const Listener& listener = {});
  // Sends a message that has no answer.
  void tell(const Json& message, std::string_view bytes = {});

  const std::string& name() const { return shell_.name(); }
  bool is_lost() const { return is_lost_; }
  // These return the target's cache, and the folder in it that this agent's outputs go to.
  const fs::path& cache() const { return cache_; }
  const fs::path& workspace() const { return workspace_; }

  // From now on, messages and answers say `ours` where the target says `theirs`.
  void translate(const std::string& theirs, const std::string& ours) { names_[theirs] = ours; }
  // Returns a failure of the target's, with the target's name and the host's paths in its message.
  Error error_from(const Json& packed) const;
  // If this is wanted, what is printed on the target's standard error shows on ours.
  void relay_errors(bool wanted) { relays_errors_ = wanted; }

 private:
  Json await_answer(const Listener& listener);
  std::string in_our_terms(std::string text) const;
  void put_in_our_terms(Json& json) const;
  [[noreturn]] void give_up();

  Progress& progress_;
  RemoteShell shell_;
  Channel channel_;
  std::optional<Heartbeat> heartbeat_;
  fs::path cache_;
  fs::path workspace_;
  // A path comes before the folder that holds it.
  std::map<std::string, std::string, std::greater<>> names_;
  bool is_lost_ = false;
  bool has_interrupted_ = false;
  bool relays_errors_ = false;
};

}  // namespace headroom
