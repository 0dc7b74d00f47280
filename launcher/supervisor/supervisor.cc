#include "launcher/supervisor/supervisor.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "launcher/base/events/secrets.h"
#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/exit_codes.h"
#include "launcher/modes/broker/broker.h"
#include "launcher/modes/confine/cage.h"
#include "launcher/modes/mailbox/mailbox_server.h"
#include "launcher/supervisor/child.h"
#include "launcher/supervisor/parent.h"
#include "launcher/supervisor/shared_file.h"
#include "launcher/supervisor/surroundings.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

const char* name_for(Mode mode) { return mode == Mode::kSealed ? "sealed" : "preload"; }

std::string banner(const Run& run) {
  const Limits& limits = run.policy.limits;
  std::string text =
      "run " + run.record.id + ": " + name_for(run.policy.mode) + ", policy " + escaped(run.policy.name);
  if (limits.max_files != kUnlimited) text += ", " + counted(limits.max_files, "file");
  if (limits.max_deletes != kUnlimited) text += ", " + counted(limits.max_deletes, "delete");
  if (run.options.observe) text += ", observing only";
  if (run.options.dry_run) text += ", dry run";
  return text;
}

// Whether a deny rule could come to cover a directory that a process already holds open.
bool denies_in_workspace(const Policy& policy) {
  const auto& rules = policy.filesystem.rules;
  return std::any_of(rules.begin(), rules.end(), [&](const PathRule& rule) {
    return rule.path_class == PathClass::kDeny && (rule.flags & kRuleLocked) == 0 &&
           (!rule.origin.preset || is_within(rule.base, policy.workspace));
  });
}

// The broker holds a descriptor for each call that is waiting.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

struct FirstCaller : Caller {
  explicit FirstCaller(const Parent& its_tree) : tree(its_tree) {}
  bool gave_up() override { return tree.told_to_end(); }
  const Parent& tree;
};

class Supervisor {
 public:
  Supervisor(const RunOptions& options, Policy policy, const RunRecord& record)
      : temp_(policy.workspace),
        shared_(policy.mode),
        tree_({[this](pid_t pid, int status) { reaped(pid, status); }, [this] { check_grants(); }},
              policy.resources.cpu_percent != kUnlimited),
        run_(options, std::move(policy), record, shared_.ledger()) {}

  int run(const std::string& library) {
    prepare(library);
    if (!run_.options.quiet) log_note(banner(run_));
    Child child(run_, program_, tree_, cage_ ? &*cage_ : nullptr);
    umask(077);
    raise_descriptor_limit();
    std::optional<int> exit_code;
    try {
      serve(child);
      exit_code = tree_.wait_for(child.pid());
    } catch (const std::exception& failure) {
      tree_.stop(kExitFailure, failure.what());
      kill(child.pid(), SIGKILL);
    }
    return end(exit_code);
  }

 private:
  void prepare(const std::string& library) {
    run_.policy.filesystem.rules.push_back(temp_.rule());
    run_.environment = inherited_environment();
    run_.stop = [this](int exit_code, const std::string& reason) { tree_.stop(exit_code, reason); };
    program_ =
        find_program(run_.options.program.empty() ? run_.options.command.front() : run_.options.program);
    run_.gate.open();

    const std::string& directory = run_.record.directory;
    const Image& image = run_.gate.rules().image;
    if (run_.policy.mode == Mode::kSealed) {
      cage_.emplace(
          run_.policy, image,
          Cage::Options{directory, run_.options.observe, run_.reviews_datagrams, run_.reports_exits});
    }
    const std::string preload = preloadable_name(library, {directory, temp_.path()});
    shared_.publish(header(), image, preload, join_path(directory, kSharedFile));
    if (cage_) {
      cage_->let_read(join_path(directory, kSharedFile));
      cage_->let_read(library);
    }
    linkage_ = linkage_of(AT_FDCWD, program_.c_str());
    set_variable(run_.environment, "TMPDIR", temp_.path());
    set_variable(run_.environment, kRunVariable, directory);
    add_preload(run_.environment, linkage_ == Linkage::kForeign ? "" : preload);
  }

  SharedHeader header() const {
    const auto& features = run_.gate.features();
    return {.sealed = cage_.has_value(),
            .observes = run_.options.observe,
            .annotates = std::any_of(features.begin(), features.end(),
                                     [](const auto& one) { return one->annotates(); }),
            .audits_reads = run_.policy.audit.reads,
            .reviews_datagrams = run_.reviews_datagrams,
            .reports_exits = run_.reports_exits,
            .checks_reads = !cage_ || cage_->plan().checks_reads,
            .checks_descriptors = denies_in_workspace(run_.policy),
            .checks_scratch = cage_ && cage_->plan().checks_scratch,
            .pass = cage_ ? cage_->pass() : PassTerms{}};
  }

  void serve(Child& child) {
    for (const auto& feature : run_.gate.features()) feature->started(child.pid());
    run_.control.start(run_.record.directory);
    if (!cage_) {
      mailbox_.emplace(run_, shared_.mailbox());
      child.release(clear_first_program(child.pid()));
    } else if (Fd listener = child.take_listener()) {
      child.release(0);
      broker_.emplace(run_, *cage_, std::move(listener));
    }
  }

  // In preload mode no shim is there yet to ask.
  int clear_first_program(pid_t pid) {
    if (!mailbox_ || program_.empty() || access(program_.c_str(), X_OK) != 0) return 0;
    FirstCaller caller(tree_);
    caller.pid = caller.tid = pid;
    Exec exec{caller, program_, real_path(program_), run_.options.command, run_.environment, real_path(".")};
    const Ruling ruling = mailbox_->start_program(exec, linkage_);
    write_all(STDERR_FILENO, ruling.line);
    return ruling.error;
  }

  void reaped(pid_t pid, int wait_status) {
    for (const auto& feature : run_.gate.features()) feature->reaped(pid, wait_status);
  }

  void check_grants() {
    const auto moved = cage_ ? cage_->grants().find_moved(run_.gate.rules().image) : std::nullopt;
    if (!moved || run_.options.observe) return;
    tree_.stop(kExitFailure, "a scratch directory was moved to " + escaped(*moved) +
                                 ", where the kernel would go on letting the program write uncounted");
  }

  int end(std::optional<int> exit_code) {
    const std::vector<std::string> left = tree_.end_all();
    const bool ever_served = broker_ || mailbox_;
    broker_.reset();
    mailbox_.reset();
    run_.control.stop();

    Ending ending{.exit_code = exit_code.value_or(kExitFailure)};
    if (const auto stop = tree_.stop_request(); stop && !exit_code) {
      ending = {stop->exit_code, stop->reason};
      log_error(stop->reason);
    } else if (!left.empty()) {
      ending.summary.push_back("ended what the program left running: " + join(left, ", "));
    }
    const auto& features = run_.gate.features();
    for (auto feature = features.rbegin(); feature != features.rend(); ++feature) {
      try {
        (*feature)->ended(ending);
      } catch (const std::exception& failure) {
        log_error(failure.what());
        ending.exit_code = kExitFailure;
      }
    }
    if (!run_.options.quiet && ever_served)
      std::for_each(ending.summary.begin(), ending.summary.end(), log_note);
    return ending.exit_code;
  }

  PrivateTemp temp_;
  SharedFile shared_;
  Parent tree_;
  Run run_;
  std::string program_;
  Linkage linkage_ = Linkage::kNative;
  std::optional<Cage> cage_;
  std::optional<MailboxServer> mailbox_;
  std::optional<Broker> broker_;
};

}  // namespace

int supervise(const RunOptions& options, Policy policy, const std::string& library) {
  if (is_within(state_directory(), policy.workspace)) {
    throw Error("berm's state, " + escaped(state_directory()) + ", would lie in the workspace " +
                escaped(policy.workspace) +
                "; start in a project's directory, or set BERM_STATE_DIR to a directory outside it");
  }
  RunRecord record{
      .workspace = policy.workspace,
      .command = mask_secrets(options.command),
      .agent = policy.agent.empty() ? std::string(name_of(options.command.front())) : policy.agent,
      .mode = name_for(policy.mode),
      .policy = policy.name,
      .supervisor = getpid()};
  record.keep_ns = policy.undo.keep_ns;
  record.undoable = policy.undo.enabled;
  const Fd live = begin_run(record);
  int exit_code = 0;
  try {
    exit_code = Supervisor(options, std::move(policy), record).run(library);
  } catch (const std::exception&) {
    // A run that never started must not become the newest one, which `berm undo` would pick.
    remove_tree(record.directory);
    throw;
  }
  try {
    end_run(record, exit_code);
  } catch (const Error& failure) {
    log_warning(failure.what());
  }
  return exit_code;
}

}  // namespace berm
