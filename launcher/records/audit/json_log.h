#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "policy/support/fd.h"

namespace spdlog {
class logger;
}

namespace berm {

// `audit.file`: JSON Lines, which several runs may append to at once. For one thread at a time.
class JsonLog {
 public:
  JsonLog(Fd file, std::string path);
  ~JsonLog();

  void add(std::string_view line);
  // Writes all that was added. Throws Error, and keeps what it could not write for the next call.
  void flush();

 private:
  class Sink;

  std::string path_;
  std::shared_ptr<Sink> sink_;
  std::unique_ptr<spdlog::logger> logger_;
};

}  // namespace berm
