// A scenario's text with the command line's overrides in it, and the reading of one block from it.
#pragma once

#include <span>

#include "app/scenario/scenario.h"

namespace headroom {

// Kenning's dotted names end in the class, which is all that tells them apart.
std::string short_type(const Node& type);
bool is_network_protocol(const Node& block);

// In the place of a list of optimizers, this asks for those that suit the platform and device.
inline constexpr const char* auto_optimizers = "auto";
bool is_auto(const Node& optimizers);

// Makes it if it is missing, and a map of null. `where` is what asks for it.
Node& child_of(Node& map, const std::string& key, const std::string& where);
// Kenning's is a list of nodes, and Headroom's may also have that under `nodes`.
bool is_flow(const Node& root);

class ScenarioSource {
 public:
  // With an empty `file`, there are only the overrides. `content` stands in for the file's.
  ScenarioSource(const std::string& file, const std::vector<Override>& overrides,
                 const Node* content = nullptr);

  // Fails on Kenning's protocols and other parts that Headroom does not have.
  void refuse_unsupported() const;

  bool has(const std::string& key) const;
  // The node of a parameter that the user gave, or null.
  const Node* given(const std::string& key, const std::string& parameter) const;
  // The same for a path, which is anchored as `read` would.
  std::optional<Node> given_location(const std::string& key, const std::string& parameter) const;
  bool names_type(const std::string& key) const;
  // Whether a flag took the parameter's value away, as `--platform host` does.
  bool was_cleared(const std::string& key, const std::string& parameter) const;
  std::span<const Node> optimizers() const;
  // `fallback_type` is for a kind of block that has no default of its own.
  Block read(const std::string& key, std::vector<std::string>& notes,
             const std::string& fallback_type = "") const;
  Block read(const std::string& key, const Node& block, std::vector<std::string>& notes,
             const std::string& fallback_type = "") const;
  // With its type settled.
  Block read_as(const BlockType& type, const Node& block, std::vector<std::string>& notes) const;

  const Node& root() const { return root_; }

  void apply(const Override& override);

 private:
  void anchor(Node& value) const;

  std::string file_;
  Node root_;
};

}  // namespace headroom
