# `make run` adds this to cluster.yaml, so that the page has more to show. It turns each time that
# is written "N minutes ago" into a timestamp.
#
#   Three teams share the racks r2 to r4. The gang speech/asr-large needs two whole H100 nodes, which
#   Muster keeps for it until the jobs there reach their time limits. vision/eval is short enough to
#   be backfilled into that room. robotics/sim is too long, and waits.
apiVersion: v1
kind: NodeList
items:
  - metadata:
      name: h100-1
      labels: &r2 {nvidia.com/gpu.product: H100, example.com/rack: r2}
    spec: &lab-only
      taints: [{key: example.com/lab, effect: NoSchedule}]
    status: &eight
      allocatable: {cpu: "96", memory: 1Ti, nvidia.com/gpu: "8", pods: "110"}
  - {metadata: {name: h100-2, labels: *r2}, spec: *lab-only, status: *eight}
  - metadata:
      name: h100-3
      labels: &r3 {nvidia.com/gpu.product: H100, example.com/rack: r3}
    spec: *lab-only
    status: *eight
  - {metadata: {name: h100-4, labels: *r3}, spec: *lab-only, status: *eight}
  - metadata:
      name: l40s-1
      labels: &r4 {nvidia.com/gpu.product: L40S, example.com/rack: r4}
    spec: *lab-only
    status: &four
      allocatable: {cpu: "48", memory: 384Gi, nvidia.com/gpu: "4", pods: "110"}
  - {metadata: {name: l40s-2, labels: *r4}, spec: *lab-only, status: *four}
  - {metadata: {name: l40s-3, labels: *r4}, spec: *lab-only, status: *four}
---
apiVersion: v1
kind: NamespaceList
items:
  - metadata: {name: vision, labels: {muster.scheduler/queue: vision}}
  - metadata: {name: speech, labels: {muster.scheduler/queue: speech}}
  - metadata: {name: robotics, labels: {muster.scheduler/queue: robotics}}
---
apiVersion: muster.scheduler/v1alpha1
kind: QueueList
items:
  - metadata: {name: vision}
    spec: {deserved: {nvidia.com/gpu: "20"}, capability: {nvidia.com/gpu: "32"}}
  - metadata: {name: speech}
    spec: {deserved: {nvidia.com/gpu: "16"}, capability: {nvidia.com/gpu: "40"}}
  - metadata: {name: robotics}
    spec: {deserved: {nvidia.com/gpu: "8"}, capability: {nvidia.com/gpu: "24"}}
---
apiVersion: v1
kind: PodList
items:
  # What runs.
  - metadata: &segment
      name: segment-0
      namespace: vision
      creationTimestamp: 190 minutes ago
      labels: {scheduling.x-k8s.io/pod-group: segment}
      annotations: {muster.scheduler/min-member: "2", muster.scheduler/time-limit: 6h}
    spec: &whole-node
      nodeName: h100-1
      nodeSelector: &h100 {nvidia.com/gpu.product: H100}
      tolerations: &lab [{key: example.com/lab, operator: Exists}]
      containers: &gpus-8 [{name: main, resources: {limits: {cpu: "32", nvidia.com/gpu: "8"}}}]
    status: &running {phase: Running}
  - {metadata: {<<: *segment, name: segment-1}, spec: {<<: *whole-node, nodeName: h100-2}, status: *running}
  - metadata:
      name: grasp
      namespace: robotics
      creationTimestamp: 130 minutes ago
      annotations: {muster.scheduler/time-limit: 4h}
    spec: {<<: *whole-node, nodeName: h100-3}
    status: *running
  - metadata:
      name: eval
      namespace: vision
      creationTimestamp: 5 minutes ago
      annotations: {muster.scheduler/time-limit: 90m}
    spec: &half-node
      nodeName: h100-4
      nodeSelector: *h100
      tolerations: *lab
      containers: &gpus-4 [{name: main, resources: {limits: {cpu: "16", nvidia.com/gpu: "4"}}}]
    status: *running
  - metadata: {name: notebook, namespace: robotics, creationTimestamp: 1500 minutes ago}
    spec:
      nodeName: l40s-1
      tolerations: *lab
      containers: [{name: main, resources: {limits: {cpu: "8", nvidia.com/gpu: "1"}}}]
    status: *running
  - metadata: {name: transcribe, namespace: speech, creationTimestamp: 75 minutes ago}
    spec: {nodeName: l40s-2, tolerations: *lab, containers: *gpus-4}
    status: *running

  # What waits.
  - metadata: &asr-large
      name: asr-large-0
      namespace: speech
      creationTimestamp: 50 minutes ago
      labels: {scheduling.x-k8s.io/pod-group: asr-large}
      annotations: {muster.scheduler/min-member: "2", muster.scheduler/time-limit: 8h}
    spec: &wants-node {nodeSelector: *h100, tolerations: *lab, containers: *gpus-8}
  - {metadata: {<<: *asr-large, name: asr-large-1}, spec: *wants-node}
  - metadata:
      name: sim
      namespace: robotics
      creationTimestamp: 12 minutes ago
      annotations: {muster.scheduler/time-limit: 12h}
    spec: *wants-node
