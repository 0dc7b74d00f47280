# For leaving on all day: a change is priced by what it would lose.
extends: [standard]
filesystem:
  gitignored: lenient
budget:
  max_files: 2000
  max_at_risk: 200
  max_deletes: 50
  refill: none
