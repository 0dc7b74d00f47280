// ask_socket PATH LINE: sends a line to a unix socket, and prints the first part of the answer.

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdio>
#include <string>

int main(int count, char** arguments) {
  if (count != 3) return 2;
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string(arguments[1]).copy(address.sun_path, sizeof address.sun_path - 1);
  const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  if (connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    perror("connect");
    return 1;
  }
  const std::string line = std::string(arguments[2]) + "\n";
  send(fd, line.data(), line.size(), MSG_NOSIGNAL);
  char answer[4096] = {};
  recv(fd, answer, sizeof answer - 1, 0);
  puts(answer);
  return 0;
}
