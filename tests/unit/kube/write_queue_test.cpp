#include "muster/kube/write_queue.hpp"

#include <doctest/doctest.h>

namespace muster::kube {
namespace {

using namespace std::chrono_literals;

PodRef pod(const std::string& name) { return {.ns = Symbol{"ns"}, .name = name, .uid = name}; }

WriteQueue queue_of(const std::vector<Action>& actions) {
  WriteQueue queue;
  for (const Action& action : actions) {
    REQUIRE(queue.push(action, {}));
  }
  return queue;
}

std::vector<Action> drain(WriteQueue queue) {
  std::vector<Action> sent;
  while (queue.next()) {
    const WriteQueue::Write write = queue.pop();
    queue.finish(write);
    sent.push_back(write.action);
  }
  return sent;
}

template <typename... Kinds>
bool are(const std::vector<Action>& actions) {
  std::size_t at = 0;
  return actions.size() == sizeof...(Kinds) &&
         (std::holds_alternative<Kinds>(actions[at++]) && ...);
}

TEST_CASE("Bindings go first and Events last") {
  const auto sent = drain(queue_of({RecordEvent{pod("e")}, WriteQueueStatus{Symbol{"q"}},
                                    WakePod{pod("w")}, EvictPod{pod("v")}, BindPod{pod("e")}}));
  CHECK(are<BindPod, EvictPod, WakePod, WriteQueueStatus, RecordEvent>(sent));
}

TEST_CASE("one pod's writes leave in order, one at a time, at its most urgent one's turn") {
  WriteQueue queue = queue_of({WakePod{pod("other")}, OpenGate{pod("p")}, BindPod{pod("p")}});
  const WriteQueue::Write first = queue.pop();
  CHECK(are<OpenGate, WakePod>({first.action, queue.pop().action}));
  CHECK_FALSE(queue.next());
  queue.finish(first);
  CHECK(are<BindPod>(drain(queue)));
}

TEST_CASE("the newest status replaces an unsent one, and keeps its place") {
  const auto sent = drain(
      queue_of({WriteQueueStatus{Symbol{"a"}, {.waiting_pods = 1}}, WriteQueueStatus{Symbol{"b"}},
                WriteQueueStatus{Symbol{"a"}, {.waiting_pods = 2}}}));
  REQUIRE(sent.size() == 2);
  CHECK(std::get<WriteQueueStatus>(sent[0]).status.waiting_pods == 2);
}

TEST_CASE("a write replaces only those whose effect it undoes or repeats") {
  const Action nominate = WakePod{pod("p"), Symbol{"n"}};
  const Action wake = WakePod{pod("p")};
  const Action clear = ClearNomination{pod("p")};
  CHECK(are<ClearNomination>(drain(queue_of({nominate, clear}))));
  CHECK(are<WakePod>(drain(queue_of({clear, wake, nominate}))));
  CHECK(are<ClearNomination, WakePod>(drain(queue_of({clear, wake, wake}))));
  CHECK(are<WakePod, WakePod>(drain(queue_of({nominate, wake}))));
  CHECK(are<BindPod>(drain(queue_of({nominate, BindPod{pod("p")}}))));
  CHECK(are<EvictPod, EvictPod>(drain(queue_of({EvictPod{pod("p")}, EvictPod{pod("p")}}))));
}

TEST_CASE("a full queue drops Events and patches, and never what reports back") {
  WriteQueue queue;
  std::size_t events = 0;
  std::size_t patches = 0;
  for (std::size_t i = 0; i <= WriteQueue::kMaxPatches; ++i) {
    events += queue.push(RecordEvent{pod(std::to_string(i))}, {}) ? 1 : 0;
    patches += queue.push(OpenGate{pod(std::to_string(i))}, {}) ? 1 : 0;
  }
  CHECK(events == WriteQueue::kMaxEvents);
  CHECK(patches == WriteQueue::kMaxPatches);
  CHECK(queue.push(BindPod{pod("b")}, {}));
  CHECK(queue.push(EvictPod{pod("v")}, {}));
  CHECK(queue.push(OpenGate{pod("0")}, {}));
  queue.withdraw([](const Action&) { return true; });
  CHECK(queue.push(RecordEvent{pod("new")}, {}));
  CHECK(queue.push(OpenGate{pod("new")}, {}));
}

TEST_CASE("withdrawing takes the unsent matches and leaves the rest") {
  WriteQueue queue =
      queue_of({EvictPod{pod("sent")}, EvictPod{pod("a")}, EvictPod{pod("b")}, WakePod{pod("b")}});
  const WriteQueue::Write in_flight = queue.pop();
  CHECK(are<EvictPod, EvictPod>(
      queue.withdraw([](const Action& action) { return are<EvictPod>({action}); })));
  queue.finish(in_flight);
  CHECK(are<WakePod>(drain(queue)));
}

}  // namespace
}  // namespace muster::kube
