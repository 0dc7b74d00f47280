# The home directory is read-only, and its credential stores are hidden.
filesystem:
  read_only:
    - "~"
    - ~/.ssh/config
    - ~/.ssh/known_hosts
    - ~/.ssh/*.pub
  deny:
    # Keys and passwords
    - ~/.ssh
    - ~/.gnupg
    - ~/.password-store
    - ~/.pki
    - ~/.local/share/keyrings
    - ~/.local/share/kwalletd
    - ~/.config/op
    - ~/.config/1Password
    - ~/.config/Bitwarden
    - ~/.config/Bitwarden CLI
    - ~/.config/sops
    - ~/.vault-token
    # Clouds and clusters
    - ~/.aws
    - ~/.azure
    - ~/.oci
    - ~/.kube
    - ~/.config/gcloud
    - ~/.config/doctl
    - ~/.config/rclone
    - ~/.docker/config.json
    - ~/.config/containers/auth.json
    - ~/.terraform.d/credentials.tfrc.json
    - ~/.s3cfg
    # Code hosts, registries and databases
    - ~/.netrc
    - ~/.git-credentials
    - ~/.config/git/credentials
    - ~/.config/gh/hosts.yml
    - ~/.config/glab-cli
    - ~/.npmrc
    - ~/.pypirc
    - ~/.cargo/credentials
    - ~/.cargo/credentials.toml
    - ~/.gem/credentials
    - ~/.pgpass
    - ~/.my.cnf
    # Browsers and mail
    - ~/.mozilla
    - ~/.thunderbird
    - ~/.config/mozilla
    - ~/.config/google-chrome
    - ~/.config/chromium
    - ~/.config/BraveSoftware
    - ~/.config/microsoft-edge
    - ~/.config/vivaldi
    - ~/.config/opera
    - ~/snap/firefox
    - ~/snap/chromium
    - ~/.var/app
    # The same stores, where a variable has moved them
    - $GNUPGHOME
    - $PASSWORD_STORE_DIR
    - $AWS_SHARED_CREDENTIALS_FILE
    - $GOOGLE_APPLICATION_CREDENTIALS
    - $CARGO_HOME/credentials.toml
