#include "launcher/proxy/supervisor_line.h"

#include <poll.h>

#include <nlohmann/json.hpp>

namespace berm {

nlohmann::json SupervisorLine::await_answer(std::vector<Fd>* descriptors) {
  // A client may close its sending side once it has sent its request, so at first that is no sign.
  constexpr int kGraceMs = 2000;
  pollfd watched[] = {{.fd = link_.descriptor(), .events = POLLIN},
                      {.fd = client_.descriptor(), .events = POLLRDHUP}};
  if (poll(watched, 1, kGraceMs) <= 0 && poll(watched, 2, -1) > 0 && watched[1].revents != 0) {
    hang_up();
    throw Refused{408, "berm: the client left before this request was decided."};
  }
  std::optional<nlohmann::json> answer = link_.receive(descriptors);
  if (!answer) throw Refused{503, "berm: the run is ending."};
  if (answer->contains("reason")) throw Refused{answer->at("status"), answer->at("reason")};
  return std::move(*answer);
}

}  // namespace berm
