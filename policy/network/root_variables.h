#pragma once

// The variables that name a file of trusted certificates.

namespace berm {

// These replace what a program would trust,
inline constexpr const char* kVariablesOfAllRoots[] = {
    "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",   "GIT_SSL_CAINFO",    "CARGO_HTTP_CAINFO",
    "AWS_CA_BUNDLE", "PIP_CERT",       "CODEX_CA_CERTIFICATE", "npm_config_cafile", "NPM_CONFIG_CAFILE"};
// and these add to it.
inline constexpr const char* kVariablesOfMoreRoots[] = {"NODE_EXTRA_CA_CERTS", "DENO_CERT"};

}  // namespace berm
