#include "launcher/modes/broker/placement.h"

#include <gtest/gtest.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <future>
#include <thread>

#include "launcher/modes/confine/filter.h"
#include "policy/support/fd.h"

namespace berm {
namespace {

int processor_count(pid_t tid) {
  cpu_set_t allowed{};
  EXPECT_EQ(sched_getaffinity(tid, sizeof allowed, &allowed), 0);
  return CPU_COUNT(&allowed);
}

void keep_to(pid_t tid, int processor) {
  cpu_set_t one{};
  CPU_SET(processor, &one);
  ASSERT_EQ(sched_setaffinity(tid, sizeof one, &one), 0);
}

// With a thread that waits, as a caller does.
class Tethers : public testing::Test {
 protected:
  void SetUp() override {
    if (all_ < 2 || all_ != sysconf(_SC_NPROCESSORS_ONLN))
      GTEST_SKIP() << "needs every one of several processors";
    std::promise<pid_t> started;
    auto id = started.get_future();
    waiting_ = std::thread([told = std::move(started), answer = answer_.get_future()]() mutable {
      told.set_value(gettid());
      answer.wait();
    });
    caller_ = id.get();
  }

  void TearDown() override {
    answer_.set_value();
    if (waiting_.joinable()) waiting_.join();
  }

  const int all_ = processor_count(0);
  pid_t caller_ = 0;

 private:
  std::promise<void> answer_;
  std::thread waiting_;
};

TEST_F(Tethers, HoldBothThreadsAndLetThemGo) {
  {
    const Tether tether(caller_);
    EXPECT_EQ(processor_count(0), 1);
    EXPECT_EQ(processor_count(caller_), 1);
  }
  EXPECT_EQ(processor_count(0), all_);
  EXPECT_EQ(processor_count(caller_), all_);
}

TEST_F(Tethers, LeaveAloneACallerThatChoseItsProcessors) {
  keep_to(caller_, sched_getcpu());
  {
    const Tether tether(caller_);
    EXPECT_EQ(processor_count(0), all_);
  }
  EXPECT_EQ(processor_count(caller_), 1);
}

TEST_F(Tethers, KeepAChoiceThatIsMadeMeanwhile) {
  {
    const Tether tether(caller_);
    keep_to(caller_, sched_getcpu() == 0 ? 1 : 0);
  }
  EXPECT_EQ(processor_count(0), all_);
  EXPECT_EQ(processor_count(caller_), 1);
}

// Of a filter that lets everything through, on a thread that has ended.
Fd idle_listener() {
  return Fd(std::async(std::launch::async, [] {
              prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
              return install_filter({BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)});
            }).get());
}

class Placements : public testing::Test {
 protected:
  void SetUp() override {
    if (!wake_synchronously(listener_.get(), false)) GTEST_SKIP() << "needs Linux 6.6";
  }

  void open_files(int count, bool has_idle = true) {
    while (count-- > 0) placement_.note_call(SYS_openat, has_idle);
  }

  const Fd listener_ = idle_listener();
  Placement placement_{listener_.get()};
};

TEST_F(Placements, TetherOnlyAfterManyCallsWithNoExec) {
  open_files(10);
  EXPECT_FALSE(placement_.wants_tether());
  open_files(100);
  EXPECT_TRUE(placement_.wants_tether());
  placement_.note_call(SYS_execve, true);
  open_files(10);
  EXPECT_FALSE(placement_.wants_tether());
}

TEST_F(Placements, DoNotTetherOnABusyMachine) {
  open_files(100, false);
  EXPECT_FALSE(placement_.wants_tether());
  open_files(1);
  EXPECT_TRUE(placement_.wants_tether());
}

TEST_F(Placements, StopTetheringOnceAThreadPlacesAnother) {
  placement_.note_call(SYS_sched_setaffinity, true);
  open_files(100);
  EXPECT_FALSE(placement_.wants_tether());
}

}  // namespace
}  // namespace berm
