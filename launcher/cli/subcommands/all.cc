#include "launcher/cli/subcommands/all.h"

namespace berm {

std::span<const SubcommandEntry* const> all_subcommands() {
  // clang-format off
  static constexpr const SubcommandEntry* kAll[] = {
      &kAllowCommand,
      &kApprovalsCommand,
      &kApproveCommand,
      &kBenchCommand,
      &kBriefCommand,
      &kClaudeCommand,
      &kCodexCommand,
      &kCompleteCommand,
      &kDiffCommand,
      &kDoctorCommand,
      &kGcCommand,
      &kGeminiCommand,
      &kGrantCommand,
      &kHookCommand,
      &kInitCommand,
      &kLearnCommand,
      &kLogCommand,
      &kManualCommand,
      &kMetricsCommand,
      &kOpencodeCommand,
      &kPolicyCheckCommand,
      &kPolicyExplainCommand,
      &kPolicySchemaCommand,
      &kPolicyShowCommand,
      &kRejectCommand,
      &kReportCommand,
      &kRewindCommand,
      &kRunCommand,
      &kRunsCommand,
      &kStartCommand,
      &kStatusCommand,
      &kStopCommand,
      &kTrustCommand,
      &kTurnsCommand,
      &kUndoCommand,
      &kVerifyCommand,
      &kWatchCommand,
      &kWhyCommand,
  };
  // clang-format on
  return kAll;
}

}  // namespace berm
