#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/base/control/control.h"
#include "launcher/base/runs/runs.h"
#include "launcher/guards/credentials/config_copies.h"
#include "launcher/guards/credentials/git_logins.h"

namespace berm {

// The built-in credentials of credentials.lend and credentials.ask, which a run can use and cannot read.
class Lending {
 public:
  // Before the hosts of `tokens` are opened.
  Lending(Gate& gate, EventBus& events, Tokens& tokens, const RunRecord& record);

  bool has_copies() const { return copies_.any(); }
  // Leads programs to the copies of their config, and git to the stand-ins. Throws Error.
  void introduce(std::vector<std::string>& environment, const std::string& temp_directory) const;
  void serve(ControlServer& control);

 private:
  struct ForGit {
    ForGit(Gate& gate, EventBus& events, Lender& lender, Tokens& tokens, const RunRecord& record)
        : settings(record.workspace),
          services{gate, events, lender, settings, record.directory},
          logins(services, tokens) {}

    const GitSettings settings;
    const ErrandServices services;
    GitLogins logins;
  };

  void introduce_to_git(std::vector<std::string>& environment, const std::string& temp_directory) const;

  const std::string run_directory_;
  Lender lender_;
  const ConfigCopies copies_;
  std::optional<ForGit> git_;
};

}  // namespace berm
