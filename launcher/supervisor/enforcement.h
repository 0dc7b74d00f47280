#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/gate/gate.h"
#include "launcher/modes/broker/broker.h"
#include "launcher/modes/confine/cage.h"
#include "launcher/modes/mailbox/mailbox_server.h"
#include "launcher/supervisor/child.h"
#include "launcher/supervisor/parent.h"
#include "launcher/supervisor/shared_file.h"

namespace berm {

// Makes a program's calls arrive at the Gate: through the cage and the broker in sealed mode, through the
// shim's mailbox in preload mode. The main thread's.
class Enforcement {
 public:
  struct Options {
    std::string run_directory;
    std::string temp_directory;
    std::string library;  // the shim
    std::string program;  // the file that the run starts with, or ""
    bool reviews_datagrams = false;
    bool reports_exits = false;
    bool has_copies = false;
    std::optional<std::string> only_terminal;  // see Cage::Options
  };

  // Once the Gate has all its guards. Throws Error.
  Enforcement(Gate& gate, Options options);

  // Adds the variables by which a program joins the run.
  void join(std::vector<std::string>& environment) const;
  // Null in preload mode.
  const Cage* cage() const { return cage_ ? &*cage_ : nullptr; }

  // Starts serving calls, and releases the child to start `command`. Throws Error.
  void serve(Child& child, const Parent& parent, const std::vector<std::string>& command,
             const std::vector<std::string>& environment);
  // Why the run must not go on, or "". Ask a few times a second.
  std::string breach();
  // Waits for the calls that are being served. Returns whether any could have been.
  bool stop();

 private:
  Gate& gate_;
  std::optional<SharedFile> shared_;
  const Options options_;
  const Linkage linkage_;
  std::string preload_;
  std::optional<Cage> cage_;
  std::optional<MailboxServer> mailbox_;
  std::optional<Broker> broker_;
};

}  // namespace berm
