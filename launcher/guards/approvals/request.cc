#include "launcher/guards/approvals/request.h"

#include <algorithm>
#include <set>

#include "launcher/records/audit/event_text.h"
#include "policy/support/clock.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string share(uint64_t part, uint64_t whole) {
  if (part == whole) return whole == 1 ? "it" : "all of them";
  return std::to_string(part) + " of " + std::to_string(whole);
}

std::string recovery_text(const Impact& impact) {
  if (impact.files == 0) return impact.reversible ? "`berm undo` covers it" : "`berm undo` does not cover it";
  std::string text = impact.undoable > 0 ? "`berm undo` covers " + share(impact.undoable, impact.files)
                                         : "`berm undo` does not cover it";
  if (!impact.in_git) return text;
  return text + (*impact.in_git > 0 ? "; git has a copy of " + share(*impact.in_git, impact.files)
                                    : "; git has no copy");
}

}  // namespace

std::string check_answer(const Request& request, Answer& answer) {
  if (answer.scope == Scope::kAlways && (!request.lasting || answer.outcome != Outcome::kApproved))
    return "this answer to request " + request.id + " cannot be remembered";
  if (!answer.only) return "";
  const Impact& impact = request.impact;
  if (!impact.selectable) return "request " + request.id + " has no files to choose from";
  if (answer.scope != Scope::kOnce) return "a choice of files holds only once";
  const std::set<std::string> listed(impact.paths.begin(), impact.paths.end());
  for (std::string& path : *answer.only) {
    if (listed.contains(path + "/")) path += '/';
    if (!listed.contains(path)) return path + " is not in the list of request " + request.id;
  }
  for (const std::string& path : impact.fixed) {
    if (std::count(answer.only->begin(), answer.only->end(), path) == 0) {
      return path +
             " holds scratch files, which berm cannot keep back; approve it too, or reject the request";
    }
  }
  return "";
}

std::vector<std::string> request_lines(const Request& request, size_t most_paths) {
  std::vector<std::string> lines = {request.id + "  " + request.action + " " + request.subject};
  const auto add = [&](std::string label, const std::string& text) {
    label.resize(10, ' ');
    if (!text.empty()) lines.push_back("  " + label + text);
  };
  const Impact& impact = request.impact;
  const uint64_t left = request.expires_ns - std::min(request.expires_ns, unix_time_ns());
  add("impact", impact.summary);
  add("recovery", recovery_text(impact));
  if (request.whole_process) add("covers", "every change of this " + request.program + " process");
  add("why", request.reason);
  add("asked by", request.asked_by + " (pid " + std::to_string(request.pid) + ")");
  if (request.command_line != request.asked_by) add("command", request.command_line);
  add("run", request.run + " in " + request.workspace);
  add("expires", "in " + rough_duration(left));
  if (impact.paths.size() == 1 && impact.paths[0] == request.subject) return lines;
  const size_t shown = std::min(most_paths, impact.paths.size());
  for (size_t index = 0; index < shown; ++index) add(index == 0 ? "files" : "", impact.paths[index]);
  const uint64_t more = impact.paths.size() - shown + impact.more_paths;
  if (more > 0 && shown > 0) add("", "and " + std::to_string(more) + " more");
  return lines;
}

}  // namespace berm
