#pragma once

#include <functional>
#include <string>

#include "launcher/guards/agents/wiring.h"
#include "launcher/supervisor/supervisor.h"

namespace berm {

// Builds a run from its parts, starts the program, waits for it and winds up. Returns berm's exit code.
// `policy` is complete, `temp` is the run's TMPDIR, and `starting` is called just before the program can act.
int run_program(const RunOptions& options, const Wiring& wiring, const Policy& policy,
                const RunRecord& record, const std::string& temp, const std::string& library,
                const std::function<void()>& starting);

}  // namespace berm
