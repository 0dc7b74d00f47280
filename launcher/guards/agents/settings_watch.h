#pragma once

// Some settings that make an agent run commands cannot be read-only: git must be able to change those of a
// project, and Claude Code and Codex keep theirs in a file that they rewrite at each start.

#include <set>
#include <string>
#include <vector>

#include "policy/model/policy.h"

namespace berm {

class SettingsWatch {
 public:
  explicit SettingsWatch(const Policy& policy);

  // The run made or changed this file.
  void note_change(const std::string& path, bool is_moved_there);

  // The names of the settings that were changed, escaped.
  std::vector<std::string> changed() const;

 private:
  std::string commands_in(const std::string& text) const;

  const std::string workspace_;
  std::set<std::string> project_files_;
  std::string user_file_;
  std::string user_text_;  // as it was at the start
};

}  // namespace berm
