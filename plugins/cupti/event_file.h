#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "headroom/trace_plugin.h"

namespace headroom::plugin {

// This process's file of events. Any thread may add to it. It does not use stdio, whose buffer a
// child would write a second time after a fork.
class EventFile {
 public:
  explicit EventFile(const std::string& folder);

  // Fills in the event's text.
  void add(HeadroomTraceEvent event, std::string_view text);
  void add_problem(std::string_view text) { add({HEADROOM_TRACE_PROBLEM}, text); }
  void flush();

 private:
  void append(const HeadroomTraceEvent& event);

  std::mutex mutex_;
  int fd_;
  std::string pending_;
  std::unordered_map<std::string, uint32_t> texts_;
  size_t count_ = 0;
};

}  // namespace headroom::plugin
