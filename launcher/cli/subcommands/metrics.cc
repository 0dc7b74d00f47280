#include "launcher/cli/metrics/metrics.h"

#include <cstdio>

#include "launcher/base/runs/runs.h"
#include "launcher/cli/metrics/server.h"
#include "launcher/cli/subcommands/all.h"

namespace berm {
namespace {

class MetricsCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.option_with_default("--listen", "ADDR", address_, kDefaultMetricsAddress,
                                  "Serve /metrics on a loopback address");
  }

  int run() override {
    require_outside("berm metrics");
    if (!address_.empty()) {
      serve_metrics(metrics_endpoint(address_));
      return 0;
    }
    Metrics metrics;
    metrics.collect();
    fputs(metrics.exposition().c_str(), stdout);
    return 0;
  }

 private:
  std::string address_;
};

}  // namespace

const SubcommandEntry kMetricsCommand{
    "metrics", "Print or serve Prometheus counters over all runs",
    "berm metrics\nberm metrics --listen\nberm metrics --listen 127.0.0.1:9464",
    make_subcommand<MetricsCommand>};

}  // namespace berm
