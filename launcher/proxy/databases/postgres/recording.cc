#include "launcher/proxy/databases/postgres/recording.h"

#include <utility>

namespace berm::postgres {

void Recording::start(std::string_view begin) {
  abandon();
  begin_ = begin;
  on_ = true;
  errors_ = backend_.errors;
  backend_.digest = 0;
}

void Recording::abandon() {
  on_ = false;
  messages_.clear();
  bytes_ = 0;
}

void Recording::add(std::string_view message) {
  constexpr size_t kMostBytes = 8 << 20;
  if (on_ && (bytes_ += message.size()) > kMostBytes) abandon();
  if (on_) messages_.emplace_back(message);
}

void Recording::add_bind(std::string_view bind, std::string_view parse) {
  if (parse.empty()) abandon();
  if (!on_) return;
  const std::string name = terminated(backend_.own_name());
  std::string_view parse_rest = body_of(parse), bind_rest = body_of(bind);
  take_terminated(parse_rest);
  const std::string portal = terminated(take_terminated(bind_rest));
  take_terminated(bind_rest);
  add(framed('C', 'S' + name));
  add(framed('P', std::string(name).append(parse_rest)));
  add(framed('B', (portal + name).append(bind_rest)));
}

// What followed an error depended on it.
void Recording::freeze() {
  if (backend_.errors != errors_) abandon();
}

bool Recording::replay() {
  if (!on_) return false;
  const uint64_t seen = std::exchange(backend_.digest, 0);
  errors_ = backend_.errors;
  // With no Sync between them, the server skips the rest if this fails.
  backend_.run(Backend::Reader::kBerm, begin_);
  for (const std::string& message : messages_)
    backend_.send(message, {.reader = Backend::Reader::kBerm, .is_digested = true});
  backend_.sync();
  backend_.settle();
  return backend_.errors == errors_ && backend_.digest == seen;
}

void Recording::send_bare() {
  for (const std::string& message : messages_) {
    const bool is_last = &message == &messages_.back();
    backend_.send(message, {.reader = is_last ? Backend::Reader::kClient : Backend::Reader::kOnBehalf});
  }
}

}  // namespace berm::postgres
