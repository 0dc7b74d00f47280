#pragma once

#include <span>

#include "launcher/cli/parser/subcommand.h"

namespace berm {

extern const SubcommandEntry kAllowCommand;
extern const SubcommandEntry kApprovalsCommand;
extern const SubcommandEntry kApproveCommand;
extern const SubcommandEntry kBenchCommand;
extern const SubcommandEntry kBriefCommand;
extern const SubcommandEntry kClaudeCommand;
extern const SubcommandEntry kCodexCommand;
extern const SubcommandEntry kCompleteCommand;
extern const SubcommandEntry kDiffCommand;
extern const SubcommandEntry kDoctorCommand;
extern const SubcommandEntry kGcCommand;
extern const SubcommandEntry kGeminiCommand;
extern const SubcommandEntry kGrantCommand;
extern const SubcommandEntry kHookCommand;
extern const SubcommandEntry kInitCommand;
extern const SubcommandEntry kLearnCommand;
extern const SubcommandEntry kLogCommand;
extern const SubcommandEntry kManualCommand;
extern const SubcommandEntry kMetricsCommand;
extern const SubcommandEntry kOpencodeCommand;
extern const SubcommandEntry kPolicyCheckCommand;
extern const SubcommandEntry kPolicyExplainCommand;
extern const SubcommandEntry kPolicySchemaCommand;
extern const SubcommandEntry kPolicyShowCommand;
extern const SubcommandEntry kRejectCommand;
extern const SubcommandEntry kReportCommand;
extern const SubcommandEntry kRewindCommand;
extern const SubcommandEntry kRunCommand;
extern const SubcommandEntry kRunsCommand;
extern const SubcommandEntry kStartCommand;
extern const SubcommandEntry kStatusCommand;
extern const SubcommandEntry kStopCommand;
extern const SubcommandEntry kTrustCommand;
extern const SubcommandEntry kTurnsCommand;
extern const SubcommandEntry kUndoCommand;
extern const SubcommandEntry kVerifyCommand;
extern const SubcommandEntry kWatchCommand;
extern const SubcommandEntry kWhyCommand;

// In the order of their names, which is that of the help and the man page.
std::span<const SubcommandEntry* const> all_subcommands();

}  // namespace berm
