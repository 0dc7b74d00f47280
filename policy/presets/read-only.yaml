# Look, but change nothing and reach nothing.
extends: [base, secrets, scratch]
filesystem:
  read_only: [.]
network:
  only: []
