# Lends the user's keys and logins: a run can use them, and cannot read them.
credentials:
  lend: [git-sign, git-fetch, npm]
  ask: [git-push, gh, pypi, netrc]
filesystem:
  # These may hold tokens too. The run reads copies.
  deny: [~/.yarnrc, ~/.yarnrc.yml, ~/.pip/pip.conf, ~/.config/pip/pip.conf, $XDG_CONFIG_HOME/pip/pip.conf]
