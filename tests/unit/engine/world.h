#pragma once

#include <map>
#include <string>

#include "policy/engine/decide.h"
#include "policy/image/compiled_image.h"
#include "policy/support/zeroed.h"

namespace berm {

// A ledger and an image, with a pretend directory: names are guarded, but for "scratch/…" and
// "lenient/…"; "*.tmp" is temp.
class World {
 public:
  explicit World(const Limits& limits)
      : image(Policy{.workspace = "/w",
                     .limits = limits,
                     .filesystem = {.rules = {{.path_class = PathClass::kGuarded, .base = "/w"},
                                              {.path_class = PathClass::kLenient, .base = "/w/lenient"},
                                              {.path_class = PathClass::kScratch, .base = "/w/scratch"}},
                                    .temp = {{.text = "*.tmp"}}}}) {}

  void add_older(const std::string& name) { files[name] = name; }

  // Each decides, acts on `files` if allowed, and settles. `succeeds` false makes the call itself fail.
  Reason write(const std::string& name, bool succeeds = true) {
    const Reason reason = act(files.contains(name) ? Op::kWrite : Op::kCreate, name, "", succeeds);
    if (reason == Reason::kAllowed && succeeds) files[name] = "";
    return reason;
  }

  Reason remove(const std::string& name, bool succeeds = true) {
    const Reason reason = act(Op::kDelete, name, "", succeeds);
    if (reason == Reason::kAllowed && succeeds) files.erase(name);
    return reason;
  }

  Reason rename(const std::string& from, const std::string& to, bool succeeds = true) {
    const Reason reason = act(Op::kRename, from, to, succeeds);
    if (reason == Reason::kAllowed && succeeds) files[to] = files.extract(from).mapped();
    return reason;
  }

  Reason link(const std::string& from, const std::string& to) {
    const Reason reason = act(Op::kLink, from, to, true);
    if (reason == Reason::kAllowed) files[to] = files[from];
    return reason;
  }

  uint64_t spent() const { return ledger.files.value(ledger.epoch()); }
  uint64_t deletes() const { return ledger.deletes.value(ledger.epoch()); }
  uint64_t at_risk() const { return ledger.at_risk.value(ledger.epoch()); }
  uint64_t writes() const { return ledger.writes.value(ledger.epoch()); }

  CompiledImage image;
  const Zeroed<Ledger> memory;
  Ledger& ledger = *memory;
  // By name: the name that this content had before the run, or "" once it has been written.
  std::map<std::string, std::string> files;
  std::map<std::string, Stake> stakes;  // by the name that the content had before the run
  uint64_t now = 1'000'000'000'000;
  uint64_t process = 0;
  uint64_t last_delay = 0;

 private:
  Reason act(Op op, const std::string& first, const std::string& second, bool succeeds) {
    const std::string paths[] = {"/w/" + first, "/w/" + second};
    const auto kind = [&](const std::string& name) {
      return files.contains(name) ? FileKind::kFile : FileKind::kAbsent;
    };
    Action action{.op = op,
                  .target = {paths[0], kind(first)},
                  .destination = {paths[1], kind(second)},
                  .process = process};
    if (files.contains(first)) action.target.stake = stakes[files[first]];
    if (files.contains(second)) action.destination.stake = stakes[files[second]];
    classify(image.get(), action);
    const Verdict verdict = decide(image.get(), ledger, action, now);
    if (verdict.allowed()) settle(image.get(), ledger, action, verdict, succeeds);
    last_delay = verdict.delay_ns;
    return verdict.reason;
  }
};

}  // namespace berm
