// Calls that only older kernels send to the broker, or that it must serve there in another way.

#include "sealed_test.h"

namespace berm::test {
namespace {

using OldKernels = EndToEnd;
BERM_SUITE(OldKernels, sealed_only());

// Python's handlers lack SA_RESTART, and it does not repeat these calls.
TEST_P(OldKernels, SendingASignalIsNeverInterrupted) {
  set_env("BERM_TEST_LANDLOCK_ABI", "2");
  EXPECT_THAT(run({"python3", "-c", R"(
import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
for _ in range(5000):
    os.kill(os.getpid(), 0)
    signal.raise_signal(signal.SIGURG)
signal.setitimer(signal.ITIMER_REAL, 0)
)"}),
              Succeeds());
}

// Before Linux 6.9 the call is refused.
TEST_P(OldKernels, AThreadWithItsOwnDescriptorsChangesNoOtherFile) {
  write("mine", "", 0644);
  write("other", "", 0644);
  const Result result = run({"python3", "-c", R"(
import ctypes, os, threading
CLONE_FILES = 0x400
libc = ctypes.CDLL(None)
fd = os.open("other", os.O_RDONLY)
def change():
    assert libc.unshare(CLONE_FILES) == 0
    os.dup2(os.open("mine", os.O_RDONLY), fd)
    print("changed" if libc.fchmod(fd, 0o600) == 0 else "refused")
threading.Thread(target=change).start()
)"});
  EXPECT_THAT(result, Answers(mode_of("mine") == 0600 ? "changed" : "refused"));
  EXPECT_EQ(mode_of("other"), 0644);
}

}  // namespace
}  // namespace berm::test
