#include "launcher/records/audit/json_log.h"

#include <poll.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {

// spdlog's own file sinks open by name and write through stdio, which cuts lines at its buffer's end, where
// another run's lines would fall between the halves.
class JsonLog::Sink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit Sink(Fd file) : file_(std::move(file)) {}

  int error() const { return error_; }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    unwritten_.append(message.payload.data(), message.payload.size()) += '\n';
  }

  void flush_() override {
    error_ = 0;
    while (!unwritten_.empty() && error_ == 0) {
      const ssize_t count = write(file_.get(), unwritten_.data(), unwritten_.size());
      if (count >= 0) {
        unwritten_.erase(0, count);
      } else if (errno == EAGAIN) {  // a program that shares the pipe has made it non-blocking
        pollfd room{.fd = file_.get(), .events = POLLOUT};
        poll(&room, 1, -1);
      } else if (errno != EINTR) {
        error_ = errno;
      }
    }
  }

  Fd file_;
  std::string unwritten_;
  int error_ = 0;
};

JsonLog::JsonLog(Fd file, std::string path)
    : path_(std::move(path)),
      sink_(std::make_shared<Sink>(std::move(file))),
      logger_(std::make_unique<spdlog::logger>("audit", sink_)) {}

JsonLog::~JsonLog() = default;

void JsonLog::add(std::string_view line) {
  logger_->log(spdlog::level::info, spdlog::string_view_t(line.data(), line.size()));
}

void JsonLog::flush() {
  logger_->flush();
  if (sink_->error() != 0) throw Error(escaped(path_) + ": " + error_text(sink_->error()));
}

}  // namespace berm
