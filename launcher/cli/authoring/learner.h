#pragma once

// Works out, from a run's audit, what to add to its policy so that the same run passes.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "launcher/records/audit/reader.h"
#include "policy/commands/command_rules.h"
#include "policy/image/compiled_image.h"
#include "policy/model/policy.h"

namespace berm {

class Learner {
 public:
  // `base` is the policy that the result will extend, and must outlive this. Unless `grants_secrets`, what
  // would open a secret or a way out of the run is only listed in a comment.
  Learner(const Policy& base, bool grants_secrets);

  void take(const AuditEvent& event);

  // The sections of a policy, and comments. Empty if the run needed nothing more.
  std::string text() const;

 private:
  // Paths that one rule of the base refused, within one directory that it is reasonable to grant.
  struct Area {
    std::set<std::string> paths;
    std::set<std::string> directories;
  };
  struct Usage {
    uint64_t files = 0;
    uint64_t deletes = 0;
    uint64_t writes = 0;
    // What the ledger never charged, since it was refused or lay outside the guarded paths.
    std::set<std::string> more_files;
    std::set<std::string> more_deletes;
    std::map<uint64_t, std::set<std::string>> by_process;
    std::map<uint64_t, std::set<std::string>> by_command;
  };
  struct Lines {
    std::map<std::string, std::set<std::string>> lists;  // by key
    std::map<std::string, std::string> values;
  };

  void take_path(const AuditEvent& event);
  void take_end(const AuditEvent& event, const std::string& path);
  void take_exec(const AuditEvent& event);
  void take_connect(const AuditEvent& event);
  void count(const AuditEvent& event, bool charged);
  void grant(const std::string& key, const std::string& entry, const char* danger = nullptr);

  void add_areas(Lines& lines) const;
  void add_limits(Lines& lines) const;

  const Policy& base_;
  const CompiledImage image_;
  const CommandJudge judge_;
  const bool grants_secrets_;

  Lines lines_;
  std::map<std::pair<uint32_t, std::string>, Area> areas_;
  std::set<std::string> reached_hosts_;
  std::set<std::string> programs_;
  std::set<std::string> refused_keys_;
  std::set<std::string> withheld_;
  Usage usage_;
};

}  // namespace berm
