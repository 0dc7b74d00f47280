#pragma once

// The unix socket `control` in a run's directory, over which berm's other commands reach the supervisor. A
// request is one line of JSON with an "op"; the reply is one line of JSON, or {"error": "…"}.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace berm {

inline constexpr const char* kControlSocket = "control";

struct Peer {
  pid_t pid = 0;
  uid_t uid = 0;
  // Whether it is inside this or any other run. In sealed mode the broker makes a run's connections, so
  // `pid` is then a supervisor's own.
  bool inside = false;
};

class ControlServer {
 public:
  enum class Access : uint8_t { kOutsideOnly, kAnywhere };
  // Runs on its connection's own thread and may block. An Error that it throws becomes the reply.
  using Handler = std::function<nlohmann::json(const nlohmann::json& request, const Peer& peer)>;

  ControlServer();
  ~ControlServer();

  // Before start().
  void add(const std::string& op, Access access, Handler handler);

  void start(const std::string& run_directory);
  // Waits for the handlers that are running, and removes the socket.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Sends one request to the supervisor of a run. Throws Error if the run is not live or the reply is an error.
nlohmann::json control_request(const std::string& run_directory, const nlohmann::json& request);

}  // namespace berm
