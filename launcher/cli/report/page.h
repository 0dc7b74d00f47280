#pragma once

#include <string>

#include "launcher/base/runs/runs.h"
#include "launcher/cli/report/digest.h"
#include "launcher/cli/report/files.h"
#include "launcher/records/status/result.h"

namespace berm {

// One HTML page that needs no other file and has no script. However long the run, it stays a few megabytes,
// and says what it leaves out.
std::string report_page(const RunRecord& run, const RunStatus& status, const RunDigest& digest,
                        const ReportedFiles& changed);

}  // namespace berm
