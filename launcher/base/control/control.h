#pragma once

// The unix socket `control` in a run's directory, over which berm's other commands reach the supervisor. A
// request is one line of JSON with an "op"; the reply is one line of JSON, or {"error": "…"}. Requests
// may come from inside the run, so their size (256 KiB), nesting, number and time to arrive are bounded.

#include <cstdint>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "launcher/base/control/socket.h"
#include "policy/support/error.h"

namespace berm {

inline constexpr const char* kControlSocket = "control";

class ControlServer {
 public:
  enum class Access : uint8_t { kOutsideOnly, kAnywhere };
  // Runs on its connection's own thread and may block. An Error that it throws becomes the reply.
  using Handler = std::function<nlohmann::json(const nlohmann::json& request, const Peer& peer)>;

  ControlServer();
  ~ControlServer();

  // Before start().
  void add(const std::string& op, Access access, Handler handler);

  // Call before the program can run: this is also what marks the process as a supervisor. Throws Error.
  void start(const std::string& run_directory);
  // Waits for the handlers that are running, and removes the socket.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The supervisor has been stopped, as by Ctrl-Z, and answers nothing until it is continued.
class RunSuspended : public Error {
 public:
  RunSuspended(const std::string& text, pid_t pid) : Error(text), supervisor(pid) {}

  pid_t supervisor;
};

// Sends one request to the supervisor of a run. Throws Error if the run is not live or the reply is an error.
// `timeout_ns`, unless 0, bounds the wait.
nlohmann::json control_request(const std::string& run_directory, const nlohmann::json& request,
                               uint64_t timeout_ns = 0);

}  // namespace berm
