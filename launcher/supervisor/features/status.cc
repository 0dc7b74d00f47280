// Keeps a run's tally; answers `berm status`, `why`, `grant` and `stop`; writes the summary and --report.

#include "launcher/records/status/status.h"

#include <csignal>
#include <nlohmann/json.hpp>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/exit_codes.h"
#include "launcher/gate/run.h"
#include "launcher/records/audit/output_file.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using nlohmann::json;

class Status : public Feature {
 public:
  explicit Status(Run& run) : run_(run), tally_(run.policy.workspace) {
    if (!run.options.report.empty()) {
      report_.emplace(run.options.report, run.policy.workspace);
      report_->check_writable();
    }
    run.control.add("status", ControlServer::Access::kAnywhere, [this](const json& request, const Peer&) {
      return json::parse(status_json(current(request.value("after", uint64_t{0}))));
    });
    add_order("grant_files", [this](const json& request) { return grant_files(request.at("files")); });
    add_order("grant_refill", [this](const json&) {
      run_.ledger.refill();
      return Event{.action = "grant", .rule = "budget.refill", .message = "started the budgets over"};
    });
    add_order("grant_path", [this](const json& request) {
      return grant_path(unescaped(request.at("path").get<std::string>()));
    });
    add_order("stop", [this](const json&) {
      run_.stop(128 + SIGTERM, "stopped by `berm stop`");
      return Event{.action = "stop", .message = "stopped the run"};
    });
  }

  void observe(const Event& event) override { tally_.observe(event); }

  void finished(const Change& change, const Event& event) override {
    if (event.error == 0) tally_.changed(change.action, event.seq);
  }

  void ended(Ending& ending) override {
    RunStatus status = current(0);
    conclude(status, ending.exit_code, ending.stop_reason);
    const bool undoable = tally_.any_change() && run_.policy.undo.enabled && !run_.options.dry_run;
    for (std::string& line : summary_lines(status, undoable)) ending.summary.push_back(std::move(line));

    const std::string text = status_json(status) + "\n";
    try {
      replace_file(join_path(run_.record.directory, kStatusFile), text);
    } catch (const Error& error) {
      log_debug(error.what());  // `berm status` falls back on the audit
    }
    try {
      if (report_) report_->replace(text);
    } catch (const Error& error) {
      log_error(error.what());
      if (ending.exit_code == 0) ending.exit_code = kExitFailure;
    }
  }

 private:
  RunStatus current(uint64_t after) const {
    RunStatus status = status_of(run_.record, tally_, after);
    add_budgets(status, run_.policy.limits, run_.ledger);
    return status;
  }

  // Something that only the user may do to a run. `obey` returns the event that records it.
  void add_order(const char* op, const std::function<Event(const json&)>& obey) {
    run_.control.add(op, ControlServer::Access::kOutsideOnly,
                     [this, obey](const json& request, const Peer& peer) {
                       Event event = obey(request);
                       event.pid = peer.pid;
                       event.program = "berm";
                       run_.gate.publish(event);
                       return json::object();
                     });
  }

  Event grant_files(const json& files) {
    constexpr uint64_t kMost = 1'000'000'000;
    if (!files.is_number_unsigned() || files == 0 || files > kMost)
      throw Error("--files takes a number from 1 to " + std::to_string(kMost));
    run_.ledger.grant(files);
    return {.action = "grant",
            .rule = "budget",
            .message = "raised every budget by " + files.dump(),
            .details = json{{"files", files}}.dump()};
  }

  Event grant_path(const std::string& path) {
    if (real_path(path) != path) throw Error(escaped(path) + " is not a real, absolute path");
    run_.gate.grant_path(path);
    return {
        .action = "grant", .path = path, .rule = "filesystem.allow", .message = "granted " + escaped(path)};
  }

  Run& run_;
  Tally tally_;
  std::optional<OutputFile> report_;
};

const FeatureRegistration registration(FeatureOrder::kStatus, [](Run& run) -> std::unique_ptr<Feature> {
  return std::make_unique<Status>(run);
});

}  // namespace
}  // namespace berm
