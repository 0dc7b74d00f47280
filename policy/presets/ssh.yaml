# Lets programs sign with the keys that the ssh agent holds. The key files stay hidden.
network:
  sockets: [$SSH_AUTH_SOCK]
