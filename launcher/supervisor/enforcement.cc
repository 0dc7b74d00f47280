#include "launcher/supervisor/enforcement.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "launcher/supervisor/surroundings.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Whether a deny rule could come to cover a directory that a process already holds open.
bool denies_in_workspace(const Policy& policy) {
  const auto& rules = policy.filesystem.rules;
  return std::any_of(rules.begin(), rules.end(), [&](const PathRule& rule) {
    return rule.path_class == PathClass::kDeny && (rule.flags & kRuleLocked) == 0 &&
           (!rule.origin.preset || is_within(rule.base, policy.workspace));
  });
}

struct FirstCaller : Caller {
  FirstCaller(pid_t child, const Parent& its_parent) : parent(its_parent) { pid = tid = child; }
  bool gave_up() override { return parent.told_to_end(); }

  const Parent& parent;
};

}  // namespace

Enforcement::Enforcement(Gate& gate, Options options)
    : gate_(gate), options_(std::move(options)), linkage_(linkage_of(AT_FDCWD, options_.program.c_str())) {
  const auto [policy, image] = gate.rules();
  if (policy.mode == Mode::kSealed) {
    cage_.emplace(policy, image,
                  Cage::Options{options_.run_directory, gate.observes(), options_.reviews_datagrams,
                                options_.reports_exits, options_.only_terminal});
  }
  preload_ = preloadable_name(options_.library, {options_.run_directory, options_.temp_directory});
  const std::string file = join_path(options_.run_directory, kSharedFile);
  shared_.emplace(SharedHeader{.sealed = cage_.has_value(),
                               .observes = gate.observes(),
                               .audits_reads = policy.audit.reads,
                               .reviews_datagrams = options_.reviews_datagrams,
                               .reports_exits = options_.reports_exits,
                               .has_copies = options_.has_copies,
                               .checks_reads = !cage_ || cage_->plan().checks_reads,
                               .checks_descriptors = denies_in_workspace(policy),
                               .checks_scratch = cage_ && cage_->plan().checks_scratch,
                               .pass = cage_ ? cage_->pass() : PassTerms{}},
                  image, preload_, file);
  if (!cage_) return;
  cage_->let_read(file);
  cage_->let_read(options_.library);
}

void Enforcement::join(std::vector<std::string>& environment) const {
  set_variable(environment, kRunVariable, options_.run_directory);
  add_preload(environment, linkage_ == Linkage::kForeign ? "" : preload_);
}

void Enforcement::serve(Child& child, const Parent& parent, const std::vector<std::string>& command,
                        const std::vector<std::string>& environment) {
  if (cage_) {
    Fd listener = child.take_listener();
    if (!listener) return;
    child.release(0);
    broker_.emplace(gate_, *cage_, join_path(options_.run_directory, kSharedFile), shared_->descriptor(),
                    options_.library, options_.reviews_datagrams, std::move(listener));
    return;
  }

  mailbox_.emplace(gate_, shared_->mailbox());
  Ruling ruling;
  // No shim is there yet to ask about the first program.
  if (const std::string& program = options_.program; access(program.c_str(), X_OK) == 0) {
    FirstCaller caller(child.pid(), parent);
    Exec exec{caller, program, real_path(program), command, Variables(environment), real_path(".")};
    ruling = mailbox_->start_program(exec, linkage_);
    write_all(STDERR_FILENO, ruling.line);
  }
  child.release(ruling.error);
}

std::string Enforcement::breach() {
  const auto moved = cage_ ? cage_->grants().find_moved(gate_.rules().image) : std::nullopt;
  if (!moved || gate_.observes()) return "";
  return "a scratch directory was moved to " + escaped(*moved) +
         ", where the kernel would go on letting the program write uncounted";
}

bool Enforcement::stop() {
  const bool served = broker_ || mailbox_;
  broker_.reset();
  mailbox_.reset();
  return served;
}

}  // namespace berm
