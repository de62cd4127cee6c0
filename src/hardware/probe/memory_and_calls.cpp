#include "hardware/probe/memory_and_calls.h"

#include "base/files.h"
#include "base/stats/descriptive.h"
#include "hardware/probe/cpu.h"

namespace headroom {
namespace {

// No single measurement takes more, so that a small board keeps running.
double spare_bytes(const ProbeClient& client) { return client.free_bytes() / 4; }

void add_latencies(const Json& by_name, Number size_mb, Count live_handles,
                   std::vector<CallLatency>& list) {
  for (const auto& item : by_name.items()) {
    CallLatency& latency = list.emplace_back(summarize_calls(item.key(), item.value()));
    latency.size_mb = size_mb;
    latency.live_handles = live_handles;
  }
}

double sum_of_medians(const Json& by_name) {
  double sum = 0;
  for (const Json& samples : by_name) sum += median(samples.get<std::vector<double>>());
  return sum;
}

void probe_virtual_memory(ProbeClient& client, Probe& probe) {
  constexpr size_t page = 2 * mebibyte;
  for (const auto& [bytes, live] : {std::pair<size_t, size_t>(page, 0),
                                    {16 * page, 0},
                                    {128 * page, 0},
                                    {page, 64},
                                    {page, 512},
                                    {page, 4096}}) {
    if (static_cast<double>(bytes + live * page) > spare_bytes(client)) continue;
    const auto reply =
        client.measure("virtual memory",
                       {{"measure", "virtual_memory"}, {"bytes", bytes}, {"live_handles", live}});
    if (!reply) return;
    const double size_mb = reply->at("bytes").get<double>() / 1e6;
    add_latencies(reply->at("us"), size_mb, live, probe.virtual_memory);
    if (live == 0)
      probe.pool.push_back(
          {size_mb, sum_of_medians(reply->at("us")), sum_of_medians(reply->at("reused_us"))});
  }
  if (const auto reply = client.measure("address space", {{"measure", "address_space"}})) {
    const auto bytes = [&](const char* key) { return reply->at(key).get<double>(); };
    probe.address_space = {bytes("largest_bytes") / 1e9, bytes("total_bytes") / 1e9,
                           reply->at("exhausted"),       reply->at("refusal"),
                           client.free_bytes() / 1e9,    bytes("used_bytes") / 1e6};
  }
}

}  // namespace

void probe_bandwidth(ProbeClient& client, Number peak_gb_per_s, Probe& probe) {
  probe.cache_mb = client.cache_bytes() / 1e6;
  // From the smallest set that keeps every SM busy, to one that the cache is a speck in.
  const double largest =
      std::min(spare_bytes(client), std::max(64 * client.cache_bytes(), 256.0 * mebibyte));
  std::vector<size_t> sizes;
  for (size_t bytes = mebibyte / 4; static_cast<double>(bytes) <= largest; bytes *= 2) {
    if (static_cast<double>(bytes) >= client.cache_bytes() / 16) sizes.push_back(bytes);
  }
  if (const auto reply =
          client.measure("memory bandwidth", {{"measure", "bandwidth"}, {"bytes", sizes}})) {
    for (size_t i = 0; i < sizes.size(); ++i) {
      const Json& rates = reply->at("sizes").at(i);
      const Bandwidth& point = probe.bandwidth.emplace_back(
          Bandwidth{static_cast<double>(sizes[i]) / 1e6, rates.at("read"), rates.at("write"),
                    rates.at("copy")});
      // Whatever the cache holds need not cross the bus.
      const double crossing = 1 - client.cache_bytes() / static_cast<double>(sizes[i]);
      const double most =
          std::max({point.read_gb_per_s, point.write_gb_per_s, point.copy_gb_per_s});
      if (peak_gb_per_s && most * crossing > 1.05 * *peak_gb_per_s)
        throw ImpossibleResult("the memory", most, *peak_gb_per_s, "GB/s");
    }
  }
}

void probe_transfers(ProbeClient& client, Probe& probe) {
  const size_t transfer_bytes =
      spare_bytes(client) > 400.0 * mebibyte ? 128 * mebibyte : 16 * mebibyte;
  if (const auto reply =
          client.measure("transfers", {{"measure", "transfers"}, {"bytes", transfer_bytes}})) {
    probe.transfers.resize(reply->size());
    auto transfer = probe.transfers.begin();
    for (const auto& item : reply->items()) {
      *transfer = {item.key(), std::max(transfer->gb_per_s, item.value().get<double>())};
      ++transfer;
    }
  }
}

void probe_calls(ProbeClient& client, Probe& probe) {
  client.restart_process();
  if (const auto reply = client.measure("context creation", {{"measure", "context"}}))
    add_latencies(reply->at("us"), {}, {}, probe.calls);
  if (const auto reply = client.measure("launches and allocations", {{"measure", "calls"}})) {
    add_latencies(reply->at("us"), {}, {}, probe.calls);
    for (CallLatency& call : probe.calls) {
      if (call.name.starts_with("cuda"))
        call.size_mb = reply->at("allocation_bytes").get<double>() / 1e6;
    }
  }
  probe_virtual_memory(client, probe);
}

}  // namespace headroom
