#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "launcher/guards/approvals/request.h"

namespace berm {

// Who is asking under which rule: all that decides whether an earlier answer holds.
struct Asker {
  enum class Reach : uint8_t {
    kAction,     // an answer for once is for this action alone
    kProcess,    // a tool that does one job: it is for the process's further changes under this rule
    kAnyChange,  // and under any rule, since the request showed the whole job
  };

  std::string rule;
  uint64_t process = 0;  // ProcessFacts::id
  uint64_t command = 0;
  uint64_t turn = 0;
  bool is_change = false;
  Reach reach = Reach::kAction;
};

// The requests that wait for an answer, and the answers that hold for more than one request. Thread-safe.
class Desk {
 public:
  // How long a run that nobody seems to attend waits for someone to look.
  static constexpr uint64_t kGraceNs = 15'000'000'000;

  // `attended` is whether there is reason to expect an answer, even before anybody looks.
  // `remember` stores an answer for always before it counts, and may throw Error.
  Desk(uint64_t timeout_ns, bool attended, std::function<void(const Allowance&)> remember = nullptr)
      : timeout_ns_(timeout_ns), attended_(attended), remember_(std::move(remember)) {}

  // An answer that holds already, or that there will be none.
  std::optional<Answer> standing(const Asker& asker);

  // Lists the request, sets its expiry, and blocks. `poll` is called about every 20 ms, the first time at
  // once; it may answer through decide(), and returns false to withdraw the request, for which there is
  // then no answer.
  std::optional<Answer> hold(Request& request, const Asker& asker, const std::function<bool()>& poll);

  // Oldest first. Looking shows that somebody attends, so each of them now waits its full time.
  std::vector<Request> look();

  // False if no such request is waiting. Throws Error if the answer does not fit it.
  bool decide(const std::string& id, Answer answer);

 private:
  struct Held {
    Request* request;
    const Asker* asker;
    uint64_t deadline;
    uint64_t full_deadline;
    bool seen = false;
    std::optional<Answer> answer;
  };
  struct Standing {
    Answer answer;
    uint64_t until;
    uint64_t turn = 0;  // in which it was given
  };
  using Key = std::tuple<std::string, uint64_t, uint64_t>;  // rule, command, process

  std::optional<Answer> find_standing(const Asker& asker) const;
  void settle(Held& held, Answer answer);
  void expire(Held& held);

  const uint64_t timeout_ns_;
  const bool attended_;
  const std::function<void(const Allowance&)> remember_;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::list<Held> held_;
  std::map<Key, Standing> standing_;
  int missed_ = 0;  // requests that expired unseen since anybody last looked
};

}  // namespace berm
