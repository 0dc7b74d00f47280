#pragma once

// The file `shared` in a run's directory, which the shim maps in every process. In sealed mode it holds a
// SharedHeader and the image, read-only. In preload mode the mailbox follows them.

#include <linux/futex.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "policy/engine/action.h"
#include "policy/engine/image.h"
#include "policy/engine/linkage.h"
#include "policy/engine/pass.h"
#include "policy/engine/plain_programs.h"

namespace berm {

inline constexpr const char* kRunVariable = "BERM_RUN";
inline constexpr const char* kPolicyVariable = "BERM_POLICY";
inline constexpr const char* kSharedFile = "shared";
// Beside it. It leads to copies of hidden config files, each at its own path, with stand-ins for their
// tokens.
inline constexpr const char* kCopiesLink = "copies";

// Offsets count from the header.
struct SharedHeader {
  uint64_t magic = 0;
  uint64_t image_offset = 0;
  uint64_t mailbox_offset = 0;

  bool sealed = false;
  bool observes = false;
  bool audits_reads = false;
  bool reviews_datagrams = false;
  bool reports_exits = false;
  bool has_copies = false;    // see kCopiesLink
  bool checks_reads = false;  // some denial is not Landlock's to hold
  bool checks_descriptors =
      false;                    // a denial lies where directories come and go, so their names are looked up
  bool checks_scratch = false;  // a rule holds beneath a scratch root that Landlock granted whole
  PassTerms pass;

  uint32_t library_offset = 0;  // of the shim's name in LD_PRELOAD

  PlainPrograms plain_programs;  // the broker adds to it as the run goes on
};

// What the shim asks the supervisor in preload mode.
enum class Ask : uint8_t {
  kChange,   // may `action` go ahead? `result` is the errno with which the kernel would fail it anyway
  kFinish,   // follows a kChange that was `admitted`, with the call's `result`; no reply
  kProbe,    // Gate::probe
  kRead,     // Gate::read
  kExec,     // `data`: the path, the directory, then `argument_count` arguments and the environment
  kSpawned,  // `result` is the child; no reply
  kConnect,  // `data`: the address; `result` is the socket's type
  kExiting,  // `result` is the status
  kTooDeep,  // a real path is too long to be named, and the refusal is to be worded
};

// One caller's conversation with the supervisor.
struct alignas(4096) Slot {
  enum State : uint32_t { kIdle, kAsked, kAskedAndAsleep, kAnswered };

  std::atomic<pid_t> tid;  // of the owner, or 0
  std::atomic<uint32_t> state;
  std::atomic<bool> interrupted;  // the caller has had a signal and would rather not wait on
  pid_t pid;
  uint64_t ticket;  // requests are served in this order
  Ask ask;
  bool first;  // of its conversation

  Action action;  // its paths lie in `data`, one after the other
  bool appends;
  bool admitted;

  Linkage linkage;
  bool spawns;
  bool complete;
  uint32_t argument_count;

  sockaddr_storage diversion;  // where a kConnect must go instead,
  socklen_t diversion_length;  // unless this is 0

  long result;
  int error;
  uint32_t line_size;
  uint32_t data_size;
  char data[256 * 1024 - 1024];  // the request's text, then the reply's line
};

struct Mailbox {
  static constexpr int kSlots = 64;

  // A robust mutex that the supervisor holds for life. The kernel marks it when the supervisor dies.
  pthread_mutex_t lifeline;
  std::atomic<uint64_t> tickets;
  std::atomic<uint64_t> pending;  // a bit for each slot with a request
  std::atomic<uint32_t> asleep;   // the supervisor waits on this word
  std::atomic<bool> crowded;      // a caller found no free slot
  std::atomic<uint32_t> undos;    // Ledger::undos(), as of the last change that had to start over
  bool spins;                     // there is a second processor to make a short busy wait worthwhile
  // Locks on paths, by their hash; see shim/path_lock.h.
  struct Stripe {
    std::atomic<pid_t> owner;
    std::atomic<uint32_t>
        sleepers;  // on `owner`; one that was killed stays counted, and costs only a wake-up
    std::atomic<uint64_t> changed_at;  // the value of `changes` after the last change under it
    std::atomic<uint64_t> above;       // a Bloom filter of the directories above the owner's paths
  };
  std::atomic<uint64_t> changes;
  Stripe mover;                     // held to rename a directory
  std::atomic<uint64_t> moving[2];  // the hashes of that directory's two names, or 0
  Stripe stripes[4096];

  Slot slots[kSlots];

  bool supervisor_lives() const {
    return (__atomic_load_n(&lifeline.__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK) != 0;
  }
};

// A run may outlive an upgrade of the library, which must then refuse to join it. Raise the version with any
// change to a layout here, in image.h or in action.h; the sizes catch most that are forgotten.
inline constexpr uint64_t kSharedVersion = 7;
inline constexpr uint64_t kSharedMagic = kSharedVersion << 56 ^ sizeof(SharedHeader) << 44 ^
                                         sizeof(Image) << 40 ^ offsetof(Slot, data) << 28 ^ sizeof(Mailbox);

inline void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

}  // namespace berm
