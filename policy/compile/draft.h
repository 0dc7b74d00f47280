#pragma once

#include <string>
#include <vector>

#include "policy/model/policy.h"

namespace berm {

// A policy while its layers are being merged. Its path rules have only their class, text and origin.
struct Draft : Policy {
  // What presets ask of the loader, in their `preset` section.
  struct Preset {
    PathClass git_directory = PathClass::kDeny;  // kDeny: the repository gets no rules
    std::vector<Rule> scratch_if_ignored;
    std::vector<Rule> warning;
    std::vector<Rule> read_only_if_present;
    std::vector<Rule> read_only_if_named_in;
    bool agent = false;
    bool home = false;
  } preset;
};

}  // namespace berm
