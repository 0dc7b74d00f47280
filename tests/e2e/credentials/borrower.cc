#include "tests/e2e/credentials/borrower.h"

namespace berm::test {
namespace {

constexpr const char* kHttpsServer = R"(
import base64, http.server, json, os, ssl, subprocess, sys
port, secret, files = sys.argv[1:]
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def log_message(self, *arguments): pass
    def do_GET(self):
        field = self.headers.get
        body = self.rfile.read(int(field("Content-Length", 0)))
        while field("Transfer-Encoding") and (size := int(self.rfile.readline(), 16)): body += self.rfile.read(size + 2)[:-2]
        if field("Transfer-Encoding"): self.rfile.readline()
        login = field("Authorization", "")
        if login.startswith("Basic "): login = base64.b64decode(login[6:]).decode()
        status, head, reply = 200, b"Content-Type: application/json", json.dumps({"username": "known", "saw": login}).encode()
        path, _, query = self.path.partition("?")
        if secret not in login:
            status, head, reply = 401, b'WWW-Authenticate: Basic realm="test"', b"{}"
        elif ".git/" in path:
            variables = dict(os.environ, GIT_PROJECT_ROOT=files, GIT_HTTP_EXPORT_ALL="1", PATH_INFO=path, QUERY_STRING=query,
                             REQUEST_METHOD=self.command, CONTENT_TYPE=field("Content-Type", ""), REMOTE_USER="user")
            head, reply = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout.split(b"\r\n\r\n", 1)
        self.wfile.write(b"HTTP/1.1 %d X\r\n%s\r\nContent-Length: %d\r\n\r\n%s" % (status, head, len(reply), reply))
    do_POST = do_GET
class Server(http.server.ThreadingHTTPServer):
    def handle_error(self, *arguments): pass
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(files + "/cert.pem", files + "/key.pem")
server = Server(("127.0.0.1", int(port)), Handler)
server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.serve_forever()
)";

}  // namespace

void Borrower::serve_https(const std::string& secret) {
  const std::string files = root() + "/server";
  make_directory(files);
  ASSERT_THAT(plain({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                     "-nodes", "-subj", "/O=test", "-addext", "subjectAltName=DNS:localhost", "-keyout",
                     files + "/key.pem", "-out", files + "/cert.pem"}),
              Exits(0));
  set_env("SSL_CERT_FILE", files + "/cert.pem");
  set_env("GIT_SSL_CAINFO", files + "/cert.pem");
  serve({"python3", "-c", kHttpsServer, port, secret, files});
}

}  // namespace berm::test
