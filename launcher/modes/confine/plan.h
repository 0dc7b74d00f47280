#pragma once

#include <string>

#include "launcher/modes/confine/grants.h"
#include "launcher/modes/confine/landlock.h"
#include "policy/engine/image.h"
#include "policy/model/policy.h"

namespace berm {

// What a policy needs beyond Landlock.
struct CagePlan {
  bool checks_reads = false;      // a deny rule that Landlock cannot hold
  bool checks_scratch = false;    // a `**` rule that may match beneath a granted scratch root
  bool serves_reads = false;      // files may appear that Landlock will not let the program read
  bool grows_unreadable = false;  // among them whole directories that are not scratch
};

// Grants reading wherever the policy allows it, and writing in scratch only. Landlock has no deny rule, so a
// directory with something stricter beneath it is split: its entries are granted one by one.
CagePlan plan_grants(const Policy& policy, const Image& image, bool hides_terminals, Ruleset& ruleset,
                     Grants& grants);

// Grants one file or directory whole. False if it cannot be.
bool grant_path(const std::string& path, Ruleset::Access access, Ruleset& ruleset, Grants& grants);

// Makes spare directories in `directory`, and grants them.
void make_spares(const std::string& directory, int count, Ruleset::Access access, Ruleset& ruleset,
                 Grants& grants);

}  // namespace berm
