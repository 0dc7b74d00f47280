#pragma once

#include "launcher/base/runs/runs.h"
#include "launcher/gate/ending.h"
#include "launcher/gate/gate.h"
#include "launcher/guards/approvals/desk.h"
#include "launcher/guards/proxy/spending.h"
#include "launcher/guards/turns/turns.h"
#include "launcher/supervisor/terminal/controls.h"

namespace berm::terminal {

// The panel's hold on the parts of a run.
class RunControls : public Controls {
 public:
  struct Parts {
    const RunRecord& record;
    Gate& gate;
    EventBus& events;
    Desk& desk;
    Turns& turns;
    Spending& spending;
    const StopRun& stop;
  };

  explicit RunControls(const Parts& parts) : parts_(parts) {}

  std::vector<Request> held() override;
  void answer(const Request& request, Choice choice) override;
  std::string lasting_form(const Request& request) override;
  Overview overview() override;
  std::vector<Turn> turns() override;
  std::vector<std::string> diff(uint64_t turn) override;
  std::vector<std::string> rewind(uint64_t turn, bool dry_run) override;
  void stop() override;

 private:
  const Parts parts_;
};

}  // namespace berm::terminal
