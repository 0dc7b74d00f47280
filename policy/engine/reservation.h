#pragma once

#include "policy/engine/decide.h"

namespace berm {

// What an action has reserved in the ledger. Unless it is settled first, its end gives that back.
// Signal-safe.
class Reservation {
 public:
  // `action` must outlive this.
  Reservation(const Image& image, Ledger& ledger, const Action& action)
      : image_(image), ledger_(ledger), action_(action) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { settle(false); }

  // Decides, and puts each refusal to `appeal`, which either waives the action and returns false or lets the
  // refusal stand and returns true. Returns whether the action may go ahead.
  template <typename Clock, typename Appeal>
  bool obtain(Clock now, Appeal appeal) {
    for (;;) {
      verdict_ = decide(image_, ledger_, action_, now());
      open_ = verdict_.allowed();
      if (open_ || appeal(verdict_)) return open_;
    }
  }

  uint64_t delay_ns() const { return verdict_.delay_ns; }

  void settle(bool happened) {
    if (open_) berm::settle(image_, ledger_, action_, verdict_, happened);
    open_ = false;
  }

  // Nobody knows whether the action happened, so what it reserved stays spent.
  void leave_spent() { open_ = false; }

 private:
  const Image& image_;
  Ledger& ledger_;
  const Action& action_;
  Verdict verdict_;
  bool open_ = false;
};

}  // namespace berm
