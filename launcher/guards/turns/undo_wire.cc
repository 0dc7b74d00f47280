#include "launcher/guards/turns/undo_wire.h"

#include <nlohmann/json.hpp>

#include "launcher/base/control/control.h"
#include "launcher/records/status/query.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using nlohmann::json;

// JSON carries only UTF-8, so paths and words travel escaped.
std::vector<std::string> each(std::vector<std::string> texts, std::string (*convert)(std::string_view)) {
  for (std::string& text : texts) text = convert(text);
  return texts;
}

json request_for(const RunRecord& run, const UndoOptions& options) {
  return {{"op", kUndoOp},
          {"run", run.id},
          {"to", options.to},
          {"paths", each(options.paths, escaped)},
          {"force", options.force},
          {"dry_run", options.dry_run},
          {"words", each(options.words, escaped)}};
}

UndoReport report_from(const json& reply) {
  UndoReport report{.id = reply.at("id"),
                    .workspace = unescaped(reply.at("workspace").get<std::string>()),
                    .damage = reply.at("damage"),
                    .warnings = reply.at("warnings")};
  for (const json& item : reply.at("items")) {
    report.items.push_back({.result = item.at(0),
                            .path = unescaped(item.at(1).get<std::string>()),
                            .directory = item.at(2),
                            .from = unescaped(item.at(3).get<std::string>()),
                            .reason = item.at(4),
                            .needs_force = item.at(5),
                            .undo_first = item.at(6),
                            .repository = unescaped(item.at(7).get<std::string>())});
  }
  return report;
}

}  // namespace

UndoOptions options_from_wire(const json& request) {
  return {.to = request.at("to"),
          .paths = each(request.at("paths"), unescaped),
          .force = request.at("force"),
          .dry_run = request.at("dry_run"),
          .words = each(request.at("words"), unescaped)};
}

json report_to_wire(const UndoReport& report) {
  json items = json::array();
  for (const UndoItem& item : report.items) {
    items.push_back({item.result, escaped(item.path), item.directory, escaped(item.from), item.reason,
                     item.needs_force, item.undo_first, escaped(item.repository)});
  }
  return {{"id", report.id},
          {"workspace", escaped(report.workspace)},
          {"damage", report.damage},
          {"warnings", report.warnings},
          {"items", std::move(items)}};
}

UndoReport undo_live_or_ended(const RunRecord& run, const UndoOptions& options) {
  const RunRecord original = original_run(run);
  // Asking for the status sits out a run's first and last moments, and fails if the supervisor is stopped.
  if (is_live(original) && query_status(original, UINT64_MAX).status == "running")
    return report_from(control_request(original.directory, request_for(run, options)));
  return undo_run(run, options);
}

}  // namespace berm
