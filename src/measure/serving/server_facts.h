// Asks a server what it is, and what it serves.
#pragma once

#include "measure/serving/chat.h"
#include "record/serving.h"

namespace headroom {

class ServerQuestions {
 public:
  ServerQuestions(std::string root, std::string api_key)
      : root_(std::move(root)), api_key_(std::move(api_key)) {}

  // Returns why no HTTP server answers there, or nothing if one does.
  Text why_silent() const;
  // Tells whether it answers, and is not still loading its model.
  bool is_ready() const;
  // Sets the protocol, the software and the model, and returns how to ask. `settings` is the
  // `server` block.
  ChatDialect identify(const Parameters& settings, Server& server);
  // Adds what ollama tells only of a model that is loaded.
  void describe_loaded(Server& server) const;
  // Returns how often vLLM has had to put a request back for want of cache.
  Count preemptions() const;
  // Returns the model's file, if the server has named it.
  const Text& model_file() const { return model_file_; }

 private:
  // Returns null unless the answer is an object of JSON.
  Json ask(const char* path) const;

  std::string root_;
  std::string api_key_;
  Text model_file_;
};

}  // namespace headroom
