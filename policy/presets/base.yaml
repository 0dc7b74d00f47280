# Everything can be read, and nothing changed but harmless devices and the run's private TMPDIR.
filesystem:
  read_only: [/]
  scratch: [/dev/null, /dev/zero, /dev/full, /dev/random, /dev/urandom, /dev/tty, /dev/ptmx, /dev/pts]
