#pragma once

// What `berm brief` says of a command.

#include <cstdint>
#include <string>
#include <vector>

#include "launcher/cli/brief/capture.h"
#include "launcher/cli/brief/finding.h"
#include "launcher/records/status/result.h"

namespace berm {

inline constexpr size_t kMaxBriefBytes = 2000;

// Every string is escaped, but for the line breaks of `error_message`.
struct Brief : RunResult {
  std::string test;
  std::string last_line;
  std::string log;
  uint64_t log_lines = 0;
};

// `during` holds the files and refusals of the enclosing run since the command began, and is empty outside
// one. The result's JSON fits kMaxBriefBytes.
Brief make_brief(const std::vector<std::string>& command, const Capture& capture, const Digest& digest,
                 const RunStatus& during);

// One line, without the newline.
std::string brief_json(const Brief& brief);
std::string brief_text(const Brief& brief);

}  // namespace berm
