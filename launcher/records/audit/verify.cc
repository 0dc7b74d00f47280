#include "launcher/records/audit/verify.h"

#include "launcher/records/audit/format.h"

namespace berm {
namespace {

// SQLite reads the text "12 and more" as the number 12.
bool has_plain_numbers(const Statement& select) {
  for (int column = 0; column < Row::kNumbers; ++column) {
    if (!select.holds_number(column)) return false;
  }
  return true;
}

std::string find_problem(const RunRecord& run, Chain& chain, Verification& result) {
  const bool ended = run.exit_code.has_value();
  const auto database = open_audit(run.directory);
  if (!database) return ended ? "the audit is missing" : "";

  database->execute("BEGIN");  // a live run must not add events between the two queries
  for (Statement select(*database, "SELECT * FROM events ORDER BY seq"); select.step();) {
    const uint64_t expected = result.events + 1;
    if (select.number(0) != expected) return "event " + std::to_string(expected) + " is missing";
    const bool plain = has_plain_numbers(select);
    Chain next = chain;
    next.add(Row::read(select));
    if (!plain || next.head() != select.bytes(Row::kHashColumn))
      return "event " + std::to_string(expected) + " was changed";
    chain = std::move(next);
    ++result.events;
  }

  const std::string tail = "after event " + std::to_string(result.events);
  Statement seal(*database, "SELECT hash FROM seal");
  if (!seal.step()) return ended ? "the run ended, but the audit breaks off " + tail : "";
  Chain sealed = chain;
  sealed.close();
  if (sealed.head() != seal.bytes(0)) return "events are missing " + tail;
  chain = std::move(sealed);
  result.sealed = true;
  return "";
}

}  // namespace

Verification verify_audit(const RunRecord& run) {
  Verification result;
  Chain chain(run.id);
  try {
    result.problem = find_problem(run, chain, result);
  } catch (const NewerAudit&) {
    throw;
  } catch (const Error& error) {
    result.problem = error.what();
  }
  result.head = chain.head_in_hex();
  return result;
}

}  // namespace berm
