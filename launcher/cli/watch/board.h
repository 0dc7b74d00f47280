#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/base/printing/lines.h"
#include "launcher/guards/approvals/request.h"

namespace berm {

// What `berm watch` shows and what its keys do, with no input or output of its own.
class Board {
 public:
  struct Content {
    std::vector<Line> runs;
    std::vector<Request> held;
    std::vector<Line> recent;  // oldest first
  };

  // A key that comes sooner than this after a request appears was not meant for it.
  static constexpr uint64_t kTimeToReadNs = 500'000'000;

  // Returns whether a request is new.
  bool update(Content content, uint64_t now);

  // Returns the answer, with its request's id, if these keys complete one.
  std::optional<Answer> press(std::string_view keys, uint64_t now);

  // Exactly `size.rows` lines, none wider than `size.columns`.
  std::vector<Line> lines(Size size) const;

  void tell(std::string notice) { notice_ = std::move(notice); }
  bool done() const { return done_; }
  const Request* selected() const;

 private:
  enum class Step : uint8_t { kChoosing, kNote, kInstead, kFiles };

  std::optional<Answer> choose(std::string_view key, uint64_t now);
  std::optional<Answer> type(std::string_view key);
  std::optional<Answer> pick(std::string_view key);
  std::optional<Answer> finish(Answer answer);
  void move(int steps);
  std::vector<Line> footer() const;
  std::vector<Line> request_panel(size_t rows, size_t columns) const;

  Content content_;
  std::string selected_;
  uint64_t selected_at_ = 0;
  Step step_ = Step::kChoosing;
  std::string typed_;
  size_t next_file_ = 0;
  std::vector<std::string> picked_;
  std::string notice_;
  bool done_ = false;
};

}  // namespace berm
