// A node as it stands in a running flow: its queue, its counts, and where its output goes.
#pragma once

#include <thread>

#include "flow/engine/course.h"
#include "flow/engine/inbox.h"

namespace headroom::flow {

// Every Passage in a pipeline is one of these.
struct Journey : Passage {
  struct Answer {
    std::shared_ptr<const Result> result;
    int64_t at_ns = 0;
    int64_t work_ns = 0;
    std::string refusal;
  };

  Journey(const Course& course, std::function<void(Journey&)> at_end)
      : answers(course.plan.nodes.size()), at_end_(std::move(at_end)) {}
  Journey(const Journey&) = delete;
  Journey& operator=(const Journey&) = delete;
  ~Journey() { at_end_(*this); }

  // By the model's position in the plan. Each writes only its own.
  std::vector<Answer> answers;
  // Its result goes to whoever asked, and to no other node.
  bool is_request = false;

 private:
  std::function<void(Journey&)> at_end_;
};

class Station final : public Port {
 public:
  struct Outlet {
    Station* station;
    size_t input;
  };

  Station(Course& course, size_t position);

  const size_t position;
  const NodePlan& plan;
  const NodeType& type;
  Tally tally;
  Inbox inbox;
  // These are settled before any frame comes.
  Setup setup;
  std::vector<Outlet> outlets;
  // Its models get the same frames, so that their results can be joined.
  bool is_in_lockstep = false;

  void receive(Packet packet);
  // Runs a model on one frame, ahead of its queue. `people` may be null.
  Journey::Answer ask(Frame frame, std::shared_ptr<const Result> people = {},
                      bool is_rehearsal = false);
  // Drops what waits for it, now and later.
  void abandon();

  std::optional<NodeModel> about() const;
  // What its sink had to say at its end.
  FlowNode ending;

  std::optional<Packet> next() override { return count_wait(inbox.pop()); }
  std::optional<Packet> next_if_waiting() override { return count_wait(inbox.pop(false)); }
  void deliver(Packet packet, Result result, const Effort& effort) override;
  void refuse(Packet packet, const std::string& why) override;
  void discard(Packet packet) override;
  void lose(Packet packet) override;
  void fail(const Error& error) override;
  void describe(const NodeModel& about) override;
  void set_absent(bool is_absent) override { inbox.set_absent(is_absent); }

 private:
  std::optional<Packet> count_wait(std::optional<Packet> packet);

  Course& course_;
  mutable std::mutex about_mutex_;
  std::optional<NodeModel> about_;
};

}  // namespace headroom::flow
