#include "policy/compile/gitignored.h"

namespace berm {

Gitignored::Gitignored(const Policy& policy)
    : workspace_(policy.workspace), path_class_(policy.filesystem.gitignored) {
  if (path_class_ == PathClass::kGuarded) return;
  if (const auto layout = find_git_layout(policy.workspace)) {
    ignore_ = std::make_unique<GitIgnore>(*layout, GitConfig(*layout));
  }
}

void Gitignored::reclass(Action& action) const {
  if (!active()) return;
  // An end of any class is asked about, since asking is what keeps the ignore files above it.
  const auto reclass_end = [&](Target& end, FileKind kind) {
    if (end.kind == FileKind::kAnonymous ||
        !ignore_->ignores_in(workspace_, end.path, kind == FileKind::kDirectory))
      return;
    if (end.match.path_class == PathClass::kGuarded) end.match.path_class = path_class_;
  };
  ignore_->before_change(action.target.path);
  reclass_end(action.target, action.op == Op::kCreate ? action.makes : action.target.kind);
  if (action.op == Op::kExchange) ignore_->before_change(action.destination.path);
  if (has_destination(action.op)) {
    reclass_end(action.destination,
                action.op == Op::kExchange ? action.destination.kind : action.target.kind);
  }
}

}  // namespace berm
