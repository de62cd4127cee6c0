// A RemoteTestbed is a target: the host fetches and converts, and the agent there measures.
#pragma once

#include "app/remote/scenario_transfer.h"
#include "app/remote/testbed.h"

namespace headroom {

class RemoteTestbed final : public Testbed {
 public:
  RemoteTestbed(Address address, Texts command, Progress& progress)
      : Testbed(std::move(command), progress), address_(std::move(address)) {}

  MachineFacts facts() override;
  void confirm(const Block& platform, Device device) override;
  Target target_for(const Block& platform, Device device) override;

  Outcome run(const Scenario& scenario) override;
  Outcome optimize(const Scenario& scenario) override;
  Outcome probe(const ProbeRequest& request, const DeviceChoice& choice) override;
  Outcome time(const ProgramJob& job, const std::string& name, const DeviceChoice& choice) override;
  Outcome run_flow(flow::FlowFile file, bool compares_isolations,
                   const RecordListener& so_far) override;
  std::unique_ptr<Trials> trials() override;
  std::string stamp_software(const Record& record) override;
  Record cache(const std::optional<PruneRequest>& request) override;
  void set_power_mode(const Text& mode) override;
  bool is_remote() const override { return true; }

 private:
  class RemoteTrials;

  struct Link {
    Link(const Address& address, Progress& progress)
        : connection(address, progress), transfer(connection, progress) {}
    Connection connection;
    ScenarioTransfer transfer;
    // This is the target, or the name of the machine that a launcher chose.
    std::string place;
  };

  Accelerator ask_accelerator() override;
  // Returns the link. It replaces one that is lost, so call it before anything is sent.
  Link& connect();
  // Does the host's share of optimizing. Returns nothing for a model that is too large to hand
  // over.
  std::optional<Optimization> begin(const Scenario& scenario);
  Scenario hand_over(const Scenario& scenario, Comparing comparing);
  DeviceChoice send_choice(const DeviceChoice& choice);
  Record record_from(const Json& json) const;
  // Has the agent do a job, and fetches its files. What it prints on standard output goes to
  // `output_fd`.
  Outcome work(const std::string& question, Json details, int output_fd = 2,
               const RecordListener& so_far = {});

  Address address_;
  std::optional<Link> link_;
  // A machine that is down is waited for once.
  std::optional<MachineLost> unreachable_;
  bool has_set_mode_ = false;
};

}  // namespace headroom
