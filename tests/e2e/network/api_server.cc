#include "tests/e2e/network/api_server.h"

namespace berm::test {
namespace {

constexpr const char* kServer = R"(
import gzip, http.server, json, os, socket, ssl, sys, threading, time
home = os.environ["HOME"]

class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def log_message(self, *arguments): pass
    def __getattr__(self, name):
        if name.startswith("do_"): return self.serve
        raise AttributeError(name)
    def serve(self):
        field = self.headers.get
        body = self.rfile.read(int(field("Content-Length", 0)))
        while field("Transfer-Encoding") and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        if field("Transfer-Encoding"): self.rfile.readline()
        with open(home + "/served", "a") as log:
            headers = {name.lower(): value for name, value in self.headers.items()}
            log.write(json.dumps({"method": self.command, "path": self.path, "headers": headers,
                                  "body": body[:10000].decode("latin-1"), "size": len(body)}) + "\n")
        while field("X-Wait") and not os.path.exists(field("X-Wait")): time.sleep(0.01)
        reply = f"{self.requestline}\n{self.headers}".encode() + body
        if field("X-Reply"): reply = open(field("X-Reply"), "rb").read()
        self.send_response(int(field("X-Status", 200)))
        self.send_header("Content-Type", field("X-Type", "text/html"))
        self.send_header("X-Saw", field("Authorization", ""))
        if field("X-Gzip"):
            reply = gzip.compress(reply)
            self.send_header("Content-Encoding", "gzip")
        if field("X-Drip"):
            self.send_header("Transfer-Encoding", "chunked")
            parts = [reply[at:at + 3] for at in range(0, len(reply), 3)] + [b""]
            reply = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts)
        else:
            self.send_header("Content-Length", len(reply) + bool(field("X-Cut")))
        self.end_headers()
        if self.command != "HEAD": self.wfile.write(reply)
        if field("X-Cut"): self.close_connection = True

class Server(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6
    request_queue_size = 100
    def server_bind(self): http.server.socketserver.TCPServer.server_bind(self)
    def handle_error(self, *arguments): pass

tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(home + "/server.pem", home + "/server.key")
for port in 80, 443, 4000:
    server = Server(("::", port), Handler)
    if port == 443: server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()
print("serving", flush=True)
sys.stdin.read()
)";

}  // namespace

void ApiServer::SetUp() {
  PrivateNetwork::SetUp();
  if (IsSkipped() || HasFatalFailure()) return;
  ASSERT_THAT(
      plain({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
             "-subj", "/O=test", "-keyout", path("~/server.key"), "-out", path("~/server.pem"), "-addext",
             "subjectAltName=DNS:allowed.test,DNS:www.allowed.test,DNS:other.test,DNS:six.test"}),
      Exits(0));
  set_env("SSL_CERT_FILE", path("~/server.pem"));
  server_.reset(
      new Child(start({"python3", "-c", kServer})));  // NOLINT(modernize-make-unique): it cannot move
  ASSERT_TRUE(server_->wait_for_output("serving"));
}

std::string ApiServer::answering(bool yes) const {
  return "approval.command: [/bin/sh, -c, \"cat >> " + path("~/asked") + "; exit " + (yes ? "0" : "1") +
         "\"]\n";
}

}  // namespace berm::test
