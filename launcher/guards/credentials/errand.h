#pragma once

// What a stand-in program inside the run has the supervisor do outside it. See launcher/cli/stand_ins.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "launcher/base/processes/helper.h"
#include "launcher/guards/credentials/git_settings.h"
#include "launcher/guards/credentials/lender.h"

namespace berm {

// Control requests. Each has the "pid" of the stand-in. Texts that may hold any bytes travel escaped.
inline constexpr const char* kSshOp = "ssh";             // "destination", "port", "command", "protocol"
inline constexpr const char* kGpgOp = "gpg";             // "payload", "home", and a "key" or a "signature"
inline constexpr const char* kSshSignOp = "ssh_sign";    // "payload", "key"
inline constexpr const char* kGitLoginOp = "git_login";  // "description", as git gives it to a helper

// Where the stand-ins are, beneath the run's temporary directory.
inline constexpr const char* kStandInDirectory = "/.berm/bin/";

// The reply to each.
struct Errand {
  int exit_code = 0;
  std::string output;
  std::string errors;
  std::string instead;  // nothing was done, and the stand-in is to become this program

  static Errand refused(const std::string& sentence) { return {.exit_code = 255, .errors = sentence + "\n"}; }
  nlohmann::json to_wire() const;
  static Errand from_wire(const nlohmann::json& reply);
};

struct ErrandServices {
  Gate& gate;
  EventBus& events;
  Lender& lender;
  const GitSettings& git;
  std::string directory;  // the run's own, which it cannot change
};

// A program outside the cage, whose stderr is kept. It is killed if its caller leaves.
class OutsideProgram {
 public:
  // Throws Error.
  OutsideProgram(const Image& image, const std::vector<std::string>& command, Helper::Options options);

  Errand finish(Caller& caller);

 private:
  Fd errors_;
  Helper helper_;
};

// These throw Error.
Errand run_ssh(const ErrandServices& services, const nlohmann::json& request, Caller& caller);
Errand run_gpg(const ErrandServices& services, const nlohmann::json& request, Caller& caller);
Errand run_ssh_keygen(const ErrandServices& services, const nlohmann::json& request, Caller& caller);

}  // namespace berm
