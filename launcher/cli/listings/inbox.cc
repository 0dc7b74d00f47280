#include "launcher/cli/listings/inbox.h"

#include "launcher/base/printing/diagnostics.h"
#include "launcher/guards/approvals/wire.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// A run that is just starting or ending has no socket, and nothing held.
std::vector<Request> held_by(const RunRecord& run) {
  try {
    return view_of(run).held;
  } catch (const Error& error) {
    if (is_live(run) && !std::string_view(error.what()).ends_with("is not live")) log_warning(error.what());
    return {};
  }
}

}  // namespace

void AnswerCommand::declare_shared(Arguments& arguments) {
  arguments.positional("ID", id_, "The request, as `berm approvals` shows it");
  arguments.flag("--command", command_, "Also for the rest of this command, under the same rule");
  arguments.flag("--rule", rule_, "Also for the rest of the run, under the same rule");
  output_.declare(arguments);
}

int AnswerCommand::send(Answer answer) const {
  require_outside(answer.via);
  if (id_.empty()) throw Error("`" + answer.via + "` needs the ID of a request; `berm approvals` lists them");
  if (command_ && rule_) throw Error("give either --command or --rule, not both");
  const bool always = answer.scope == Scope::kAlways;
  if (always && (command_ || rule_)) throw Error("--always goes with neither --command nor --rule");
  const bool json = output_.json();
  if (!always) answer.scope = rule_ ? Scope::kRule : command_ ? Scope::kCommand : Scope::kOnce;
  answer.id = id_;
  for (const RunRecord& run : live_runs()) {
    for (const Request& request : held_by(run)) {
      if (request.id != id_ || !send_answer(run, id_, answer)) continue;
      const char* reach = rule_      ? ", and this rule for the rest of the run"
                          : command_ ? ", for this command"
                          : always   ? ", and remembered it; `berm allow --list` shows how"
                                     : "";
      print_line(json ? answer_json(answer)
                      : name_for(answer.outcome) + (" " + request.action + " " + request.subject + reach));
      return 0;
    }
  }
  log_error("no request " + escaped(id_) +
            " is waiting; it may have expired or been answered. `berm approvals` lists those that are");
  return 1;
}

void print_requests(const std::string& run, const Output& output) {
  require_outside("berm approvals");
  const bool json = output.json();
  bool any = false;
  for (const RunRecord& record : run.empty() ? live_runs() : std::vector{find_run(run)}) {
    for (const Request& request : held_by(record)) {
      any = true;
      if (json) {
        print_line(request_json(request));
        continue;
      }
      constexpr size_t kFewPaths = 20;
      std::vector<std::string> lines =
          request_lines(request, request.impact.selectable ? SIZE_MAX : kFewPaths);
      if (output.colour()) lines[0] = "\x1b[1m" + lines[0] + "\x1b[m";
      print_line(join(lines, "\n") + "\n");
    }
  }
  if (!json)
    print_line(any ? "Answer with `berm approve ID` or `berm reject ID`."
                   : "Nothing is waiting for approval.");
}

}  // namespace berm
