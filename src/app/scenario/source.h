// A ScenarioSource holds a scenario's text with the command line's overrides in it, and reads
// blocks from it.
#pragma once

#include <span>

#include "app/scenario/kinds.h"
#include "app/scenario/scenario.h"
#include "base/text.h"

namespace headroom {

// In the place of a list of optimizers, this asks for those that suit the platform and device.
inline constexpr const char* auto_optimizers = "auto";
bool is_auto(const Node& optimizers);

// Returns whether the document is a flow: a list of nodes, or a map with such a list as `nodes`.
bool is_flow(const Node& root);
// Returns whether `target` is a scenario whose protocol asks for a server on another machine.
bool names_server(const std::string& target);

class ScenarioSource {
 public:
  // With an empty `file`, there are only the overrides. `content` stands in for the file's.
  ScenarioSource(const std::string& file, const std::vector<Override>& overrides,
                 const Node* content = nullptr);

  // Returns whether the scenario has a block with this key that is not null.
  bool has(const std::string& key) const;
  // Returns the node of a parameter that the user gave, or null.
  const Node* given(const std::string& key, const std::string& parameter) const;
  // This is `given` for a path, which it resolves as `read` would.
  std::optional<Node> given_location(const std::string& key, const std::string& parameter) const;
  // Returns whether the user gave the parameter, or an alias that `apply_aliases` has applied.
  bool is_chosen(const std::string& key, const std::string& parameter) const;
  // Returns whether the block says which type it is of.
  bool names_type(const std::string& key) const;
  // Returns whether a flag took the parameter's value away, as `--platform host` does.
  bool was_cleared(const std::string& key, const std::string& parameter) const;
  std::span<const Node> optimizers() const;

  // Returns the checked block, which declares only the parameters of one of Headroom's own types.
  // `fallback_type` serves a kind of block that has no default type.
  Block read(const std::string& key, Texts& notes, const std::string& fallback_type = "") const;
  Block read(const std::string& key, const Node& block, Texts& notes,
             const std::string& fallback_type = "") const;
  // This is `read` for a caller that has found the type already.
  Block read_as(const BlockKind& kind, const BlockType& type, const Node& block,
                Texts& notes) const;
  // Once all blocks have been read, this applies the aliases by which one sets another's parameter.
  void apply_aliases(Scenario& scenario);

  const Node& root() const { return root_; }

  // Writes the override into the text, so that it holds for the blocks that are read after it.
  void apply(const Override& override);

 private:
  void anchor(Node& value) const;
  Node parameters_in(const BlockKind& kind, const BlockType& type, const Node& block) const;

  std::string file_;
  Node root_;
  Texts set_by_aliases_;
};

// Writes into the source the preset of a model that was named with none, and the parameters that go
// with it. It may download the small files that describe the model.
void imply_preset(ScenarioSource& source, Progress& progress, Texts& notes);

// Fills in the optimizers, the runtime, and the model's location and format.
void read_pipeline(const ScenarioSource& source, Scenario& scenario);

// Fills in the device: the one that is named or implied, or else the machine's GPU if it has one.
// A GPU that is present and unusable is an error.
void choose_device(const ScenarioSource& source, Machine& machine, Scenario& scenario);

}  // namespace headroom
