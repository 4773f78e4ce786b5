# Two racks and two gangs, for docs/topology.md.
kind: List
items:
  - kind: Node
    metadata: {name: a1, labels: {rack: a}}
    status: {allocatable: {nvidia.com/gpu: "8", pods: "110"}}
  - kind: Node
    metadata: {name: a2, labels: {rack: a}}
    status: {allocatable: {nvidia.com/gpu: "8", pods: "110"}}
  - kind: Node
    metadata: {name: a3, labels: {rack: a}}
    status: {allocatable: {nvidia.com/gpu: "8", pods: "110"}}
  - kind: Node
    metadata: {name: b1, labels: {rack: b}}
    status: {allocatable: {nvidia.com/gpu: "8", pods: "110"}}
  - kind: Node
    metadata: {name: b2, labels: {rack: b}}
    status: {allocatable: {nvidia.com/gpu: "8", pods: "110"}}
  - kind: Pod
    metadata: {name: busy}
    spec: {nodeName: a1, containers: [{resources: {limits: {nvidia.com/gpu: "8"}}}]}
  - kind: Pod
    metadata:
      name: small-0
      labels: {scheduling.x-k8s.io/pod-group: small}
      annotations: {muster.scheduler/min-member: "2", muster.scheduler/required-topology: rack}
    spec: {containers: [{resources: {limits: {nvidia.com/gpu: "8"}}}]}
  - kind: Pod
    metadata:
      name: small-1
      labels: {scheduling.x-k8s.io/pod-group: small}
      annotations: {muster.scheduler/min-member: "2", muster.scheduler/required-topology: rack}
    spec: {containers: [{resources: {limits: {nvidia.com/gpu: "8"}}}]}
  - kind: Pod
    metadata:
      name: wide-0
      labels: {scheduling.x-k8s.io/pod-group: wide}
      annotations: {muster.scheduler/min-member: "3", muster.scheduler/required-topology: rack}
    spec: {containers: [{resources: {limits: {nvidia.com/gpu: "8"}}}]}
  - kind: Pod
    metadata:
      name: wide-1
      labels: {scheduling.x-k8s.io/pod-group: wide}
      annotations: {muster.scheduler/min-member: "3", muster.scheduler/required-topology: rack}
    spec: {containers: [{resources: {limits: {nvidia.com/gpu: "8"}}}]}
  - kind: Pod
    metadata:
      name: wide-2
      labels: {scheduling.x-k8s.io/pod-group: wide}
      annotations: {muster.scheduler/min-member: "3", muster.scheduler/required-topology: rack}
    spec: {containers: [{resources: {limits: {nvidia.com/gpu: "8"}}}]}
