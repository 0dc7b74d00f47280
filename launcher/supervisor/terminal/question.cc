#include "launcher/supervisor/terminal/question.h"

#include <algorithm>

#include "launcher/supervisor/terminal/run_lines.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"

namespace berm::terminal {
namespace {

// A call that a signal interrupts is withdrawn, and at once made again under the same id.
constexpr uint64_t kLinger = 150 * kMillisecond;

Choice choice_for(Key key) {
  if (key == 'y') return Choice::kOnce;
  if (key == 't') return Choice::kForTurn;
  return key == 'a' ? Choice::kAlways : Choice::kNo;
}

}  // namespace

bool QuestionPage::update(uint64_t now) {
  std::vector<Request> held = controls_.held();
  waiting_ = held.size();
  if (shown_) {
    if (std::ranges::count(held, shown_->request.id, &Request::id) != 0) shown_->last_seen = now;
    if (now - shown_->last_seen < kLinger) return false;
    shown_.reset();
  }
  if (held.empty()) return false;
  std::vector<Chooser::Option> options = {{'n', "No"}, {'y', "Yes, once"}, {'t', "Yes, for this turn"}};
  if (const std::string form = controls_.lasting_form(held[0]); !form.empty())
    options.push_back({'a', "Yes, always here: " + form});
  shown_ = {std::move(held[0]), Chooser(std::move(options)), now};
  shown_->chooser.wait_for_reader(now);
  return true;
}

void QuestionPage::press(Key key, uint64_t now) {
  const std::optional<Key> chosen = shown_->chooser.press(key, now);
  if (!chosen) return;
  try {
    controls_.answer(shown_->request, choice_for(*chosen));
    shown_.reset();
  } catch (const Error& error) {
    shown_->problem = error.what();
  }
}

Lines QuestionPage::lines(Size size, uint64_t now) const {
  Lines bottom = {{}};
  if (!shown_->problem.empty()) fold({shown_->problem, Style::kRefused}, size.columns, bottom);
  for (const Line& line : shown_->chooser.lines(now)) fold(line, size.columns, bottom);
  const std::string heading = "berm is holding this until you answer" +
                              (waiting_ > 1 ? " (" + std::to_string(waiting_ - 1) + " more waiting)" : "");
  const Size room{size.rows - std::min(size.rows, bottom.size()), size.columns};
  return fill_screen(fitted_request(heading, shown_->request, room), bottom, size);
}

}  // namespace berm::terminal
