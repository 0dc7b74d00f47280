#pragma once

#include <string>
#include <vector>

#include "launcher/proxy/databases/postgres/backend.h"

namespace berm::postgres {

// The client's messages since its transaction began. No lock may be held while a person thinks, so berm rolls
// the transaction back, and makes it again from these after a yes.
class Recording {
 public:
  explicit Recording(Backend& backend) : backend_(backend) {}

  // `begin` is the statement that began the transaction.
  void start(std::string_view begin);
  // It could not be made again, as after COPY.
  void abandon();
  bool is_on() const { return on_; }

  void add(std::string_view message);
  // With the Parse of its statement, since the client's own may have changed by the time that it is replayed.
  void add_bind(std::string_view bind, std::string_view parse);

  // Before the rollback.
  void freeze();
  // Whether all of it succeeded again, with the rows and tags that the client has seen. It may leave a
  // transaction open either way.
  bool replay();
  // Sends it again without the BEGIN, and has its last message answered to the client.
  void send_bare();

 private:
  Backend& backend_;
  bool on_ = false;
  std::string begin_;
  std::vector<std::string> messages_;
  size_t bytes_ = 0;
  uint64_t errors_ = 0;
};

}  // namespace berm::postgres
