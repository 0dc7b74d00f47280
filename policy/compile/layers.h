#pragma once

// Finds the documents that make up a policy, and their order.

#include <string>
#include <vector>

#include "policy/compile/load.h"
#include "policy/yaml/document.h"

namespace berm {

struct Layer {
  YamlNode root;
  Origin origin;             // with no line
  std::string path;          // absolute, as it was named; empty unless the layer is a regular file
  std::string content;       // of a file
  bool needs_trust = false;  // it is the workspace's berm.yaml, or a file which that extends

  Origin origin_of(const YamlNode& node) const {
    return {origin.file, node.line, node.column, origin.layer, origin.preset};
  }
};

struct Layers {
  std::vector<Layer> all;  // the presets, then each file, then each --set
  std::string name;
  std::string agent;
  bool from_workspace = false;  // the files start at the workspace's berm.yaml
  std::vector<std::string> warnings;
};

// Throws Error.
Layers gather_layers(const PolicyRequest& request);

// $XDG_CONFIG_HOME/berm/berm.yaml or its default, or "" if there is no home.
std::string user_policy_file();

}  // namespace berm
