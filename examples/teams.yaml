# `make run` adds this to cluster.yaml, so that the page has more to show. It turns each time that
# is written "N minutes ago" or "N minutes ahead" into a timestamp, and adds a month of usage records.
#
#   Three teams share the racks r2 to r4. The gang speech/asr-large needs two whole H100 nodes, which
#   Muster keeps for it until the jobs there reach their time limits. vision/eval is short enough to
#   be backfilled into that room. robotics/sim is too long, and waits.
#
#   There is also a job that is stuck, one that is held, one that is suspended, one whose nodes are
#   on their way, a node that is cordoned, and a Reservation.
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
  - {metadata: {name: l40s-4, labels: *r4}, spec: {<<: *lab-only, unschedulable: true}, status: *four}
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
    spec: {deserved: {nvidia.com/gpu: "16"}, capability: {nvidia.com/gpu: "56"}}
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
      annotations: {muster.scheduler/time-limit: 4h, muster.scheduler/user: user-1}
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
  - metadata: &label
      name: label-0
      namespace: vision
      creationTimestamp: 3 minutes ago
      labels: {scheduling.x-k8s.io/pod-group: label}
      annotations: {muster.scheduler/min-member: "2"}
    spec: &small
      nodeName: l40s-3
      tolerations: *lab
      containers: [{name: main, resources: {limits: {cpu: "4", nvidia.com/gpu: "1"}}}]
    status: *running
  - metadata: {<<: *label, name: label-1}
    spec: *small
    status: {containerStatuses: [{name: main, state: {waiting: {reason: ImagePullBackOff}}}]}

  # What waits.
  - metadata: &asr-large
      name: asr-large-0
      namespace: speech
      creationTimestamp: 50 minutes ago
      labels: {scheduling.x-k8s.io/pod-group: asr-large}
      annotations: {muster.scheduler/min-member: "2", muster.scheduler/time-limit: 8h, muster.scheduler/user: user-2}
    spec: &wants-node {nodeSelector: *h100, tolerations: *lab, containers: *gpus-8}
  - {metadata: {<<: *asr-large, name: asr-large-1}, spec: *wants-node}
  - metadata:
      name: sim
      namespace: robotics
      creationTimestamp: 12 minutes ago
      annotations: {muster.scheduler/time-limit: 12h}
    spec: *wants-node
  - metadata:
      name: ablation
      namespace: vision
      creationTimestamp: 30 minutes ago
      annotations: {muster.scheduler/hold: user, muster.scheduler/user: user-3}
    spec: *wants-node
  - metadata: &scale-up
      name: scale-up-0
      namespace: speech
      creationTimestamp: 4 minutes ago
      labels: {scheduling.x-k8s.io/pod-group: scale-up}
      annotations: {muster.scheduler/min-member: "2"}
    spec: &wants-new-node
      <<: *wants-node
      nodeSelector: {nvidia.com/gpu.product: B200}
      schedulingGates: [{name: muster.scheduler/admission}]
  - {metadata: {<<: *scale-up, name: scale-up-1}, spec: *wants-new-node}
---
apiVersion: v1
kind: List
items:
  # The order of speech/scale-up, under the name that Muster gives it.
  - apiVersion: autoscaling.x-k8s.io/v1
    kind: ProvisioningRequest
    metadata:
      name: muster-3kjb-ay8ob1lf5gqm
      namespace: speech
      labels: &order {muster.scheduler/node-order: muster-3kjb-ay8ob1lf5gqm}
      creationTimestamp: 4 minutes ago
    status: {conditions: [{type: Provisioned, status: "True"}]}
  - {apiVersion: v1, kind: PodTemplate, metadata: {name: muster-3kjb-ay8ob1lf5gqm-0, namespace: speech, labels: *order}}

  # Its deadline would run while it waits, so it stays suspended until it starts.
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: nightly
      namespace: robotics
      creationTimestamp: 8 minutes ago
      annotations: {muster.scheduler/suspended-by-muster: waiting, muster.scheduler/user: user-1}
    spec:
      suspend: true
      activeDeadlineSeconds: 21600
      template:
        spec:
          nodeSelector: {nvidia.com/gpu.product: H100}
          tolerations: [{key: example.com/lab, operator: Exists}]
          containers: [{name: main, resources: {limits: {cpu: "32", nvidia.com/gpu: "8"}}}]

  - apiVersion: muster.scheduler/v1alpha1
    kind: Reservation
    metadata: {name: new-drivers}
    spec:
      start: 1080 minutes ahead
      end: 1320 minutes ahead
      nodeSelector: {example.com/rack: r2}
