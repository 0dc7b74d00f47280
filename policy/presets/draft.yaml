# As read-only, but new files may be made in the workspace.
extends: [read-only, temp-names]
preset:
  git_directory: read_only
filesystem:
  allow: [.]
  existing: keep
