// Whenever a process of a run is killed outright, budgets hold, undo is exact and the audit is intact.
//
// BERM_TEST_KILLS is the number of kills for each variant, and BERM_TEST_SEED that of the first.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <random>

#include "tests/harness/end_to_end.h"
#include "tests/harness/setting.h"

namespace berm::test {
namespace {

constexpr int kWorkers = 4;
constexpr int kCallsEach = 30;
constexpr int kFilesOfAKind = 8;

class Kills : public EndToEnd {
 protected:
  using Tree = std::map<std::string, std::string>;
  enum Victim { kStartingSupervisor, kEndingSupervisor, kAgent, kWorker, kSupervisor, kSupervisorAgain };

  // Files in doomed/ are only ever deleted, so those missing are a floor for the deletes that were charged.
  Kills() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (int share = 0; share < kWorkers; ++share) {
      for (const char* kind : {"doomed/", "mixed/"}) {
        for (int i = 0; i < kFilesOfAKind; ++i) {
          const std::string name = kind + std::to_string(share) + "-" + std::to_string(i);
          write(name, name + std::string(i % 5 == 0 ? 70'000 : 10, '.'));  // large versions are not packed
        }
      }
      write("folder" + std::to_string(share) + "/kept");
    }
    original_ = tree();
  }
  ~Kills() override { prctl(PR_SET_CHILD_SUBREAPER, 0); }

  size_t below(size_t limit) { return random_() % limit; }
  std::string any(const std::string& prefix) { return prefix + std::to_string(below(kFilesOfAKind)); }

  std::string any_file(const std::string& share) {
    const size_t choice = below(5);
    return any(choice == 0 ? "folder" + share + "/" : "mixed/" + share + (choice == 1 ? "-new" : "-"));
  }

  std::string any_call(int worker) {
    const std::string share = std::to_string(contend_ ? below(2) : worker);
    const std::string folder = " folder" + share, moved = " moved" + share, file = any_file(share);
    const size_t choice = below(20);
    if (choice < 4) return "unlink " + any("doomed/" + share + "-");
    if (choice == 4) return "rename" + (below(2) == 0 ? folder + moved : moved + folder);
    if (choice < 7) return "unlink " + file;
    if (choice < 12) return "write " + file + " " + any("text");
    if (choice < 17) return "rename " + file + " " + any_file(share);
    if (choice == 17) return "truncate " + file + " 3";
    return choice == 18 ? "chmod " + file + " 0600" : "link " + file + " " + any_file(share);
  }

  // The agent ends as `cat`, which reaps nothing, so each pid that it prints stays its process's.
  Words prepare_agent() {
    std::string script = "pids=$$; ";
    for (int worker = 0; worker < kWorkers; ++worker) {
      std::string calls;
      for (int i = 0; i < kCallsEach; ++i) calls += any_call(worker) + "\n";
      const std::string file = root() + "/calls" + std::to_string(worker);
      write(file, calls);
      script += "\"$0\" - < " + file + " & pids=\"$pids $!\"; ";
    }
    return wrapped({"sh", "-c", script + "echo \"<pids $pids pids>\" >&2; exec cat", driver()});
  }

  static std::vector<pid_t> printed_pids(Child& run) {
    if (!run.wait_for_error(" pids>")) return {};
    const std::string& text = run.so_far().err;
    const size_t start = text.find("<pids ") + 6;
    std::vector<pid_t> pids;
    for (const std::string& word : split(text.substr(start, text.find(" pids>") - start), ' ')) {
      pids.push_back(std::stoi(word));
    }
    return pids;
  }

  void run_and_kill(Victim victim) {
    Child run = start(prepare_agent());
    if (victim == kStartingSupervisor) {
      usleep(static_cast<useconds_t>(below(12'000)));
      run.signal(SIGKILL);
    } else {
      const std::vector<pid_t> pids = printed_pids(run);
      ASSERT_THAT(pids, SizeIs(1 + kWorkers));
      const size_t answers = below(kWorkers * kCallsEach);
      ASSERT_TRUE(run.wait_until([&] { return run.so_far().lines().size() >= answers; }));
      if (victim == kAgent || victim == kEndingSupervisor) kill(pids[0], SIGKILL);
      if (victim == kEndingSupervisor) usleep(static_cast<useconds_t>(below(8'000)));
      if (victim == kWorker) {
        kill(pids[1 + below(kWorkers)], SIGKILL);
        // The others must not be left waiting for something that the dead one held.
        ASSERT_TRUE(run.wait_until([&] { return std::none_of(pids.begin() + 1, pids.end(), is_alive); }));
      } else if (victim != kAgent) {
        run.signal(SIGKILL);
      }
    }
    EXPECT_THAT(run.finish(), Exits(victim == kWorker ? 0 : 128 + SIGKILL));
    // Workers outlive a killed supervisor, and go on trying.
    ASSERT_TRUE(wait_until([] {
      pid_t reaped = 0;
      while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) {
      }
      return reaped < 0;
    }));
  }

  // How many of the original files whose names start so are gone, moved or altered.
  size_t changed(const Tree& now, std::string_view prefix) const {
    return std::count_if(original_.begin(), original_.end(), [&](const auto& entry) {
      if (!entry.first.starts_with(prefix) || !entry.second.starts_with("file")) return false;
      const auto found = now.find(entry.first);
      return found == now.end() || found->second != entry.second;
    });
  }

  // Gives the number of original files that the run changed.
  size_t check_aftermath(size_t max_files, size_t max_deletes) {
    const Tree now = tree();
    EXPECT_LE(changed(now, "doomed/"), max_deletes);
    EXPECT_LE(changed(now, ""), max_files);
    const Result undone = berm({"undo"});
    if (undone.exit_code != 0 && now == original_ && berm({"runs", "--json"}).out.empty()) return 0;
    EXPECT_THAT(undone, Succeeds());
    const Tree restored = tree();
    EXPECT_TRUE(restored == original_) << changed(restored, "") << " files differ after\n" << undone;
    EXPECT_THAT(berm({"verify"}), Succeeds());
    return changed(now, "");
  }

  bool contend_ = false;  // the workers change the same files
  std::mt19937_64 random_;
  Tree original_;
};
BERM_SUITE(Kills, with_each_user(both_modes()));

TEST_P(Kills, LeaveBudgetsUndoAndAuditWhole) {
  constexpr uint64_t kVictims = kSupervisorAgain + 1;
  const uint64_t first = setting("BERM_TEST_SEED", 0), kills = setting("BERM_TEST_KILLS", kVictims);
  size_t changes = 0;
  for (uint64_t seed = first; seed < first + kills && !HasFailure(); ++seed) {
    SCOPED_TRACE("BERM_TEST_SEED=" + std::to_string(seed));
    random_.seed(seed);
    contend_ = below(4) != 0;
    const size_t max_files = 4 + below(30), max_deletes = 1 + below(max_files / 2);
    policy("budget: {max_files: " + std::to_string(max_files) +
           ", max_deletes: " + std::to_string(max_deletes) + "}");
    remove(state());
    ASSERT_NO_FATAL_FAILURE(run_and_kill(static_cast<Victim>(seed % kVictims)));
    changes += check_aftermath(max_files, max_deletes);
  }
  EXPECT_TRUE(kills < kVictims || changes > 0) << "the workers changed nothing";
}

}  // namespace
}  // namespace berm::test
