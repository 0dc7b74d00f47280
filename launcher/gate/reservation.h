#pragma once

#include "policy/engine/decide.h"

namespace berm {

// What an action has reserved in the ledger. Unless it is settled first, its end gives that back.
class Reservation {
 public:
  // `action` must outlive this.
  Reservation(const Image& image, Ledger& ledger, const Action& action)
      : image_(image), ledger_(ledger), action_(action) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { settle(false); }

  // May be repeated after a refusal, once the action has been waived.
  const Verdict& decide(uint64_t now) {
    verdict_ = berm::decide(image_, ledger_, action_, now);
    open_ = verdict_.allowed();
    return verdict_;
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
