#include "launcher/cli/explain/price.h"

#include <dirent.h>
#include <sys/stat.h>

#include <utility>
#include <vector>

#include "policy/engine/decide.h"
#include "policy/engine/open_flags.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"
#include "policy/support/zeroed.h"

namespace berm {
namespace {

std::string place_of(Ground ground) {
  switch (ground) {
    case Ground::kIgnored:
      return "git ignores it. ";
    case Ground::kToolMade:
      return "A tool made the directory around it. ";
    case Ground::kOutput:
      return "It lies in a directory with a usual name for build output. ";
    case Ground::kIgnoredOutput:
      return "git ignores the directory around it, whose name builds often use. ";
    case Ground::kOutputFile:
      return "git ignores it, and compilers give files such names. ";
    case Ground::kTracked:
      return "Its directory has a name that is scratch elsewhere, but git tracks files there. ";
    case Ground::kGitDirectory:
      return "It is one of git's own files. ";
    default:
      return "";
  }
}

std::string reason_for(const Policy& policy, const Action& action, const Price& price) {
  const Target& target = action.target;
  if (target.match.path_class == PathClass::kScratch) return "Scratch is not counted, and cannot be undone.";
  if (!is_counted(target.match.path_class))
    return policy.undo.enabled ? "A change there is not counted, and can be undone."
                               : "A change there is not counted.";
  if (price.loses_history) return "It belongs to the history, which only git may overwrite or delete.";
  if (price.is_tree) {
    return price.at_risk == 0
               ? "Each counted file in it costs as if deleted by itself."
               : "git has no copy of " + std::to_string(price.at_risk) + " of the files in it.";
  }
  if ((action.op == Op::kCreate ? action.makes : target.kind) == FileKind::kDirectory)
    return "Directories are free.";
  if (action.op == Op::kCreate) {
    return price.files > 0 ? "A new file loses nothing, and counts once."
           : target.match.path_class == PathClass::kLenient
               ? "New files there are free."
               : "A file with a temporary name is free until it is renamed.";
  }
  if (policy.limits.max_at_risk == kUnlimited) return "A file counts once, however often it changes.";
  if (struct stat status{}; lstat(std::string(target.path).c_str(), &status) != 0)
    return "There is no such file now; this is the price of one that git has no copy of.";
  return price.at_risk > 0 ? "git has no copy of its present content, so it is at risk."
                           : "git can give its present content back, so it is not at risk.";
}

}  // namespace

Price price_of(const Policy& policy, const Image& image, Appraiser& appraiser, const Action& action,
               Ground ground) {
  const Zeroed<Ledger> memory;
  Ledger& ledger = *memory;
  Price price;
  // Waived, so that the count goes on past the limits.
  const auto charge = [&](Action change) {
    change.waived = true;
    const Verdict verdict = decide(image, ledger, change, 0);
    if (verdict.allowed()) settle(image, ledger, change, verdict, true);
    price.loses_history |= change.op != Op::kCreate && change.target.kind == FileKind::kFile &&
                           change.target.stake == Stake::kHistory;
  };
  charge(action);
  price.is_tree = action.op == Op::kDelete && action.target.kind == FileKind::kDirectory;
  std::vector<std::string> left;
  if (price.is_tree) left.emplace_back(action.target.path);
  while (!left.empty()) {
    const std::string directory = std::move(left.back());
    left.pop_back();
    for (const DirectoryEntry& entry : list_directory(directory).value_or(std::vector<DirectoryEntry>())) {
      const std::string path = join_path(directory, entry.name);
      Action inner{.op = Op::kDelete, .target = {.path = path, .kind = kind_of(DTTOIF(entry.type))}};
      classify(image, inner);
      appraiser.appraise(inner);
      charge(inner);
      if (entry.type == DT_DIR && is_recorded(inner.target.match.path_class)) left.push_back(path);
    }
  }
  price.files = ledger.files.value(0);
  price.at_risk = ledger.at_risk.value(0);
  price.deletes = ledger.deletes.value(0);
  price.reason = place_of(ground) + reason_for(policy, action, price);
  return price;
}

std::string price_text(const Price& price, const Limits& limits) {
  std::vector<std::string> parts;
  bool is_over = price.loses_history;
  const auto add = [&](uint64_t cost, uint64_t limit, const char* unit) {
    if (cost == 0 || limit == kUnlimited) return;
    parts.push_back(std::to_string(cost) + " of " + std::to_string(limit) + " " + unit);
    is_over |= cost > limit;
  };
  add(price.files, limits.max_files, "files");
  add(price.at_risk, limits.max_at_risk, "at risk");
  add(price.deletes, limits.max_deletes, "deletes");
  return (parts.empty() ? "free" : join(parts, ", ")) + (price.is_tree ? ", with all that it holds" : "") +
         (is_over ? ": over budget" : "");
}

const char* key_for(Ground ground) {
  switch (ground) {
    case Ground::kToolMade:
      return "filesystem.tool_marks";
    case Ground::kOutput:
      return "filesystem.outputs";
    case Ground::kIgnoredOutput:
      return "filesystem.ignored_outputs";
    case Ground::kOutputFile:
      return "filesystem.output_files";
    case Ground::kIgnored:
      return "filesystem.gitignored";
    default:
      return "";
  }
}

}  // namespace berm
