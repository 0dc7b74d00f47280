# No budgets. What undo cannot take back is put to a person.
extends: standard
budget: none
commands:
  ask:
    - {match: git reset --hard, message: It discards uncommitted work.}
