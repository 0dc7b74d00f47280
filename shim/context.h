#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "policy/engine/image.h"
#include "policy/engine/shared.h"

namespace berm::shim {

// What this process knows of its run.
struct Context {
  enum class Mode : uint8_t {
    kOutside,  // there is no run: every call goes straight through
    kPreload,
    kSealed,
    kSealedBlind,  // the shared file is out of reach, as after a change of user: the broker decides
                   // everything
  };

  Mode mode = Mode::kOutside;
  const SharedHeader* header = nullptr;
  const Image* image = nullptr;
  Mailbox* mailbox = nullptr;
  const char* run_variable = nullptr;  // "BERM_RUN=…"
  std::string_view library;            // this library's name in LD_PRELOAD

  bool preload() const { return mode == Mode::kPreload; }
  bool sealed() const { return mode >= Mode::kSealed; }
};

// Joins the run on first use, whether that is a hook or the library's constructor. In preload mode a process
// that cannot join says so and exits.
const Context& context();

// For the constructor. In a sealed run the kernel stands behind the shim, so mapping the policy can wait for
// the first hook, which many short commands never reach. False if it cannot.
bool postpone_joining();
bool is_joining_postponed();

}  // namespace berm::shim
