# Small steps, with every watchdog rule on.
extends: standard
budget:
  max_files: 15
  max_files_per_command: 5
  max_depth: 3
  max_writes: 20
rate:
  changes: 60/min
watchdog:
  reverts: 2
  edits_per_file: 3/10min
  cooldown: 5m
  repeated_failures: 3
  test_flips: 2
  git_reverts: 1
  repeated_sequences: 3
  breaker: {failures: 3, recovery: 5m}
  supervise_after: 5
