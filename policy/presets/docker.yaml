# Lets programs use the Docker daemon.
preset:
  warning: >-
    the docker preset opens Docker's socket, which leads outside: a container can change any file,
    and berm neither counts nor undoes that
network:
  sockets:
    - /var/run/docker.sock
    - $XDG_RUNTIME_DIR/docker.sock
    - ~/.docker/desktop/docker.sock
