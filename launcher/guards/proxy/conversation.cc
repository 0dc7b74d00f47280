#include "launcher/guards/proxy/conversation.h"

#include <algorithm>
#include <cctype>

#include "launcher/base/control/proxy_json.h"
#include "launcher/base/events/secrets.h"
#include "launcher/base/printing/diagnostics.h"
#include "launcher/guards/credentials/pushes.h"
#include "policy/support/display.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using nlohmann::json;
using Kind = RequestVerdict::Kind;

constexpr size_t kLongestPath = 1000;

json refusal_in(const Event& event) {
  return {
      {"status", 403},
      {"reason", "berm: " + (is_refusal(event.verdict) ? event.message : "this request was not decided.")}};
}

std::string cited(RuleKey key, const Rule& rule) {
  return std::string(name_for(key)) + " \"" + escaped(rule.text) + "\" (" + escaped(rule.origin.where()) +
         ")";
}

Refusal refusal_for(const RequestVerdict& verdict) {
  const bool asks = verdict.kind == Kind::kAsk;
  return {
      .rule = verdict.key,
      .reason = cited(verdict.key, *verdict.rule) + (asks ? " needs a person's approval." : " refuses it."),
      .advice = !verdict.rule->message.empty() ? escaped(verdict.rule->message)
                                               : "Go on without it, or ask the user to send it.",
      .ask = asks,
      .effect = "sends this request, which cannot be taken back"};
}

// The entry of http.allow for just this request. One that can be read in two ways, or holds a secret, has
// none.
std::optional<Allowance> exception_for(const HttpRequest& request, const std::vector<Destination>& readings,
                                       const Event& event) {
  const std::string rule =
      request.methods.at(0) + " " + event.target + (event.path.empty() ? "/" : event.path);
  const auto is_plain = [](unsigned char c) {
    return isalnum(c) != 0 ||
           std::string_view(" /:._-~@+=").find(static_cast<char>(c)) != std::string_view::npos;
  };
  const auto is_target = [&](const Destination& reading) { return reading.text() == event.target; };
  if (request.methods.size() != 1 || !std::ranges::all_of(readings, is_target) ||
      (request.path != event.path && request.path != event.path + "/") ||
      std::ranges::count(rule, ' ') != 1 || !std::ranges::all_of(rule, is_plain) || rule.ends_with(':') ||
      !request_rule_problem(rule).empty()) {
    return std::nullopt;
  }
  return Allowance{Allowance::Kind::kSet, "http.allow=" + rule};
}

}  // namespace

void ProxyConversation::hold(const Link& link) {
  struct Settle {
    ProxyConversation& conversation;
    // Whatever became of the request, the model may have answered it.
    ~Settle() {
      try {
        conversation.finish(0, std::nullopt);
      } catch (const std::exception& failure) {
        log_error(failure.what());
      }
    }
  } const settle{*this};
  while (const std::optional<json> question = link.receive()) answer(link, *question);
}

void ProxyConversation::answer(const Link& link, const json& question) {
  switch (question.at("question").get<ProxyQuestion>()) {
    case ProxyQuestion::kDial:
      return dial(link, question);
    case ProxyQuestion::kOpens:
      return link.send({{"opens", services_.opened.opens(server_, question.at("name"))}});
    case ProxyQuestion::kRequest:
      return link.send(admit(question));
    case ProxyQuestion::kDownload:
      return link.send(refuse_download());
    case ProxyQuestion::kReserve:
      return link.send(reserve(question));
    case ProxyQuestion::kPush:
      return link.send(judge_push(question.at("updates")));
    case ProxyQuestion::kDone:
      return finish(question.at("status"), question.contains("usage")
                                               ? std::optional(question.at("usage").get<Usage>())
                                               : std::nullopt);
  }
}

void ProxyConversation::dial(const Link& link, const json& question) {
  const Destination destination = Destination::parse(question.at("host").get<std::string>()).value();
  const Dialed dialed = services_.dialer.dial(destination, question.at("tunnel"), caller_);
  if (!dialed.server) return link.send({{"status", dialed.status}, {"reason", dialed.reason}});
  server_ = {.address = dialed.upstream ? destination.address : dialed.address,
             .port = destination.port.value()};
  if (!destination.name.empty()) server_.names = {destination.name};
  link.send({{"watched", services_.opened.watches(server_)},
             {"upstream", dialed.upstream},
             {"authorization", dialed.authorization}},
            {dialed.server.get()});
}

// Every host that the request may turn out to be for, the likeliest first.
std::vector<Destination> ProxyConversation::readings_of(const HttpRequest& request) const {
  const auto name_in = [](const std::string& host) { return IpAddress::parse(host) ? "" : host; };
  std::vector<Destination> readings{server_.called(name_in(request.host))};
  if (!request.certified.empty()) readings.push_back(server_.called(name_in(request.certified)));
  if (!server_.is_known_as(request.host)) {
    for (const std::string& name : server_.names) readings.push_back(server_.called(name));
  }
  return readings;
}

json ProxyConversation::admit(const HttpRequest& request) {
  const std::vector<Destination> readings = readings_of(request);
  RequestTerms terms;
  if (request.certified.empty() && !services_.opened.opens(server_, readings[0].name)) return terms;
  RequestVerdict verdict;
  no_downloads_ = nullptr;
  for (const Destination& reading : readings) {
    for (const std::string& method : request.methods) {
      const RequestVerdict each = services_.rules.judge(method, reading, request.path, request.is_form);
      if (each.kind > verdict.kind || verdict.rule == nullptr) verdict = each;
    }
    if (const Rule* rule = services_.rules.blocks_downloads(reading)) no_downloads_ = rule;
    terms.metered = terms.metered || services_.spending.meters(reading);
  }

  Event event = services_.gate.event_for(caller_, Act::kRequest);
  method_ = clipped(escaped(request.methods.at(0)), kLongestPath);
  event.target = readings[0].text();
  event.path = clipped(mask_text(normalised_path(request.path)), kLongestPath);
  event.details = json{{"method", method_}}.dump();
  if (verdict.kind != Kind::kAllow) {
    Refusal refusal = refusal_for(verdict);
    refusal.mend = exception_for(request, readings, event);
    const Ruling ruling = services_.gate.contest(event, refusal, caller_);
    if (!ruling.line.empty()) write_to_stderr_of(caller_.pid, ruling.line);
    if (ruling.error != 0) return refusal_in(event);
  }
  if (const std::string refusal = services_.tokens.secrets_for(server_, request, caller_, terms.secrets);
      !refusal.empty())
    return told(refusal);
  event_ = std::move(event);
  terms.downloads = no_downloads_ == nullptr;
  return terms;
}

// Such clients show no more than the status.
json ProxyConversation::told(const std::string& refusal) const {
  write_to_stderr_of(caller_.pid, refusal + "\n");
  return {{"status", 403}, {"reason", refusal}};
}

json ProxyConversation::judge_push(const std::vector<RefUpdate>& updates) {
  if (!event_) return json::object();  // its host is not an opened one
  const std::string remote = event_->target + std::string(parent_of(event_->path));
  const std::string refusal = admit_push(services_.gate, services_.events, caller_, remote, updates);
  return refusal.empty() ? json::object() : told(refusal);
}

json ProxyConversation::refuse_download() {
  Event event = event_.value();
  const Refusal refusal{.rule = RuleKey::kDownloads,
                        .reason = "the reply is a download, and " +
                                  cited(RuleKey::kDownloads, *no_downloads_) + " refuses those.",
                        .advice = "Go on without it, or ask the user to fetch it."};
  const Ruling ruling = services_.gate.contest(event, refusal, caller_);
  if (ruling.error == 0) return json::object();
  write_to_stderr_of(caller_.pid, ruling.line);
  event_.reset();
  return refusal_in(event);
}

Event ProxyConversation::model_event() {
  Event event = services_.gate.event_for(caller_, Act::kModel);
  event.target = event_.value().target;
  return event;
}

// The agent shows the reply's error, so no line goes to its terminal.
json ProxyConversation::reserve(const ModelRequest& request) {
  Event event = model_event();
  ticket_ = services_.spending.reserve(request, event, caller_);
  if (ticket_) return json::object();
  event_.reset();
  return refusal_in(event);
}

void ProxyConversation::finish(int status, const std::optional<Usage>& usage) {
  if (ticket_) {
    const Usage unanswered{.input = ticket_->request.bytes / 4 + 1, .estimated = true};
    services_.spending.settle(*ticket_, usage || status != 0 ? usage : unanswered, model_event());
  }
  if (event_) {
    event_->details = json{{"method", method_}, {"status", status == 0 ? json() : json(status)}}.dump();
    services_.events.publish(*event_);
  }
  ticket_.reset();
  event_.reset();
}

}  // namespace berm
