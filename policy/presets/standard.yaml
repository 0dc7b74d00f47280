# Ordinary work in the workspace, within a budget.
extends: [base, secrets, scratch, temp-names, guardrails]
preset:
  git_directory: uncounted
  scratch_if_ignored: [build, dist, out, target]
filesystem:
  allow: [.]
  scratch: ["**/node_modules", "**/.venv", "**/venv", "**/__pycache__"]
  gitignored: uncounted
budget:
  max_files: 200
  max_deletes: 50
  refill: 10min
  free_git: true
network:
  deny: [169.254.0.0/16, "fe80::/10", "fd00:ec2::254"]
git:
  guard_config: true
# Test-driven work, polling or a few empty searches would trip any of the other rules.
watchdog:
  reverts: 10
