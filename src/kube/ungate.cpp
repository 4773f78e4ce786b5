#include "muster/kube/ungate.hpp"

#include <functional>
#include <stdexcept>
#include <thread>

#include "muster/codec/watch.hpp"
#include "muster/kube/log.hpp"
#include "muster/kube/requests.hpp"

namespace muster::kube {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kItemsAPage = 500;
constexpr int kAttempts = 4;
constexpr Duration kPause = 500ms;
constexpr Duration kLongestPause = 10s;

/// Both calls of this command are safe to repeat.
ApiReply persist(ApiConnection& connection, const ApiRequest& request) {
  for (int attempt = 1;; ++attempt) {
    ApiReply reply = connection.call(request);
    const bool passing = reply.status == 0 || reply.status == 429 || reply.status >= 500;
    if (!passing || attempt == kAttempts) {
      return reply;
    }
    std::this_thread::sleep_for(std::min(reply.retry_after.value_or(kPause), kLongestPause));
  }
}

/// Whether the pod was deleted, or replaced by another of its name, since it was listed.
bool is_gone(ApiConnection& connection, const PodRef& pod) {
  const ApiReply reply = persist(connection, action_request(ReadPod{pod}, "", Time{}));
  return reply.status == 404 ||
         (reply.ok() && codec::decode_pod_placement(reply.body).uid != pod.uid);
}

void open_gate(ApiConnection& connection, const PodRef& pod, UngateSummary& summary) {
  const ApiReply reply = persist(connection, action_request(OpenGate{pod}, "", Time{}));
  if (reply.ok()) {
    ++summary.opened;
  } else if (!is_gone(connection, pod)) {
    ++summary.failed;
    log::error("cannot ungate {}/{}: {}", pod.ns.view(), pod.name, reply.message);
  }
}

/// Listing ends before patching begins, since a continue token expires within minutes.
void list(ApiConnection& connection, Kind kind,
          const std::function<void(const codec::ListPage&)>& take) {
  Collection collection = collection_of(kind);
  collection.field_selector =
      kind == Kind::Pod ? "spec.nodeName=" : "";  // a pod with a node has no gate
  std::string continue_token;
  do {
    const ApiReply reply =
        persist(connection, list_request(collection, kItemsAPage, continue_token));
    if (reply.status == 404 && collection.served != Served::Always) {
      return;
    }
    if (!reply.ok()) {
      throw std::runtime_error{"cannot list " + collection.resource + ": " + reply.message};
    }
    codec::ListPage page = codec::decode_list_page(kind, reply.body);
    take(page);
    continue_token = std::move(page.continue_token);
  } while (!continue_token.empty());
}

void open_gates(ApiConnection& connection, UngateSummary& summary) {
  std::vector<PodRef> gated;
  list(connection, Kind::Pod, [&](const codec::ListPage& page) {
    summary.pods += page.items.size() + page.unreadable.size();
    for (const Event& event : page.items) {
      if (const Pod& pod = std::get<Pod>(std::get<Object>(event)); pod.gated) {
        gated.push_back(ref_of(pod));
      }
    }
    // These may have the gate, and the patch does nothing to a pod without it.
    for (const codec::Unreadable& pod : page.unreadable) {
      gated.push_back({.ns = pod.identity.ns, .name = pod.identity.name, .uid = pod.identity.uid});
    }
  });
  for (const PodRef& pod : gated) {
    open_gate(connection, pod, summary);
  }
}

void resume_jobs(ApiConnection& connection, Kind kind, UngateSummary& summary) {
  std::vector<ChangeJob> changes;
  list(connection, kind, [&](const codec::ListPage& page) {
    for (const Event& event : page.items) {
      if (const Job& job = std::get<Job>(std::get<Object>(event));
          job.is_suspended_by_muster() && !job.is_held()) {
        changes.push_back({.kind = kind, .job = ref_of(job)});
      }
    }
  });
  for (const ChangeJob& change : changes) {
    const ApiReply reply = persist(connection, action_request(change, "", Time{}));
    summary.resumed += reply.ok() ? 1U : 0U;
    if (!reply.ok() && reply.status != 404) {
      ++summary.failed;
      log::error("cannot resume {}/{}: {}", change.job.ns.view(), change.job.name, reply.message);
    }
  }
}

}  // namespace

UngateSummary ungate(Access access) {
  ApiServer server{std::move(access)};
  ApiConnection connection{server, {}};
  UngateSummary summary;
  open_gates(connection, summary);
  for (const JobKind& kind : kJobKinds) {
    if (!kind.suspend_in.empty()) {
      resume_jobs(connection, kind.kind, summary);
    }
  }
  return summary;
}

}  // namespace muster::kube
