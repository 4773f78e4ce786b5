# A small cluster for `muster serve --snapshot examples/cluster.yaml`.
#
#   GPUs  Queue research runs the gang ml/pretrain on 12 GPUs, 4 more than it deserves. The gang
#         ml/finetune waits: 8 more would pass the queue's capability of 16.
#   CPUs  The app search has cpu-3 to itself, and db-1 is dedicated to the namespace data.
#         shop/checkout fits nowhere, and would preempt a batch pod.
#
# A pod with no metadata.uid gets NAMESPACE/NAME as its UID.

# ---- Nodes ----
apiVersion: v1
kind: NodeList
items:
  - metadata:
      name: gpu-1
      labels: &rack {nvidia.com/gpu.product: A100, example.com/rack: r1}
    spec: &gpu-only
      taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    status: &gpu-size
      allocatable: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8", pods: "110"}
  - {metadata: {name: gpu-2, labels: *rack}, spec: *gpu-only, status: *gpu-size}
  - {metadata: {name: gpu-3, labels: *rack}, spec: *gpu-only, status: *gpu-size}
  - metadata: {name: cpu-1}
    status: &cpu-size
      allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
  - {metadata: {name: cpu-2}, status: *cpu-size}
  - {metadata: {name: cpu-3}, status: *cpu-size}
  - metadata:
      name: db-1
      labels: {muster.scheduler/dedicated-namespace: data}
    status: *cpu-size
---
# ---- Namespaces. The label gives a queue to every pod that names none. ----
apiVersion: v1
kind: NamespaceList
items:
  - metadata: {name: ml, labels: {muster.scheduler/queue: research}}
  - metadata: {name: serving, labels: {muster.scheduler/queue: production}}
  - metadata: {name: shop}
  - metadata: {name: batch}
  - metadata: {name: data}
  - metadata: {name: default}
---
# ---- Queues: a parent and two leaves ----
apiVersion: muster.scheduler/v1alpha1
kind: QueueList
items:
  - metadata: {name: company}
    spec:
      capability: {nvidia.com/gpu: "24"}
  - metadata: {name: research}
    spec:
      parent: company
      deserved: {nvidia.com/gpu: "8"}
      capability: {nvidia.com/gpu: "16"}
  - metadata: {name: production}
    spec:
      parent: company
      guarantee: {nvidia.com/gpu: "4"}
      deserved: {nvidia.com/gpu: "16"}
---
# ---- Two gangs of two pods ----
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroupList
items:
  - {metadata: {name: pretrain, namespace: ml}, spec: {minMember: 2}}
  - {metadata: {name: finetune, namespace: ml}, spec: {minMember: 2}}
---
apiVersion: v1
kind: PodList
items:
  # This gang runs.
  - metadata: &pretrain
      name: pretrain-0
      namespace: ml
      labels: {scheduling.x-k8s.io/pod-group: pretrain}
    spec: &pretrain-spec
      nodeName: gpu-1
      tolerations: &gpu-nodes [{key: nvidia.com/gpu, operator: Exists}]
      containers:
        - name: trainer
          resources: {requests: {cpu: "24", memory: 192Gi}, limits: {nvidia.com/gpu: "6"}}
    status: &running {phase: Running}
  - metadata: {<<: *pretrain, name: pretrain-1}
    spec: {<<: *pretrain-spec, nodeName: gpu-2}
    status: *running

  # This gang waits for quota.
  - metadata: &finetune
      name: finetune-0
      namespace: ml
      labels: {scheduling.x-k8s.io/pod-group: finetune}
    spec: &finetune-spec
      tolerations: *gpu-nodes
      containers:
        - name: trainer
          resources: {requests: {cpu: "16", memory: 128Gi}, limits: {nvidia.com/gpu: "4"}}
  - metadata: {<<: *finetune, name: finetune-1}
    spec: *finetune-spec

  # Queue production uses little of what it deserves, and could reclaim the rest.
  - metadata: {name: inference, namespace: serving}
    spec:
      nodeName: gpu-1
      tolerations: *gpu-nodes
      containers:
        - name: server
          resources: {requests: {cpu: "8", memory: 64Gi}, limits: {nvidia.com/gpu: "2"}}
    status: *running
---
# ---- The CPU nodes' pods, which are in no queue ----
apiVersion: scheduling.k8s.io/v1
kind: PriorityClassList
items:
  - {metadata: {name: high}, value: 1000}
  - {metadata: {name: low}, value: -10}
---
apiVersion: v1
kind: PodList
items:
  # Only other pods of the app search may join this one.
  - metadata:
      name: search-0
      namespace: shop
      labels: {muster.scheduler/app: search, muster.scheduler/exclusive: app}
    spec:
      nodeName: cpu-3
      priorityClassName: high
      containers: [{name: search, resources: {requests: {cpu: "6", memory: 32Gi}}}]
    status: &running {phase: Running}

  - metadata: {name: postgres-0, namespace: data}
    spec:
      nodeName: db-1
      priorityClassName: high
      containers: [{name: postgres, resources: {requests: {cpu: "8", memory: 48Gi}}}]
    status: *running

  - metadata: {name: web, namespace: shop}
    spec:
      nodeName: cpu-1
      priorityClassName: high
      containers: [{name: web, resources: {requests: {cpu: "4", memory: 8Gi}}}]
    status: *running

  # Batch work of low priority.
  - metadata: {name: report, namespace: batch}
    spec:
      nodeName: cpu-1
      priorityClassName: low
      containers: [{name: job, resources: {requests: {cpu: "6", memory: 8Gi}}}]
    status: *running
  - metadata: {name: thumbnails, namespace: batch}
    spec:
      nodeName: cpu-1
      priorityClassName: low
      containers: [{name: job, resources: {requests: {cpu: "2", memory: 2Gi}}}]
    status: *running
  - metadata: {name: etl-a, namespace: batch}
    spec: &etl
      nodeName: cpu-2
      priorityClassName: low
      containers: [{name: job, resources: {requests: {cpu: "3", memory: 8Gi}}}]
    status: *running
  - {metadata: {name: etl-b, namespace: batch}, spec: *etl, status: *running}
  - {metadata: {name: etl-c, namespace: batch}, spec: *etl, status: *running}
  - {metadata: {name: etl-d, namespace: batch}, spec: *etl, status: *running}
  - {metadata: {name: etl-e, namespace: batch}, spec: *etl, status: *running}

  # It needs 10 CPUs: one victim on cpu-1, or three on cpu-2.
  - metadata: {name: checkout, namespace: shop}
    spec:
      priorityClassName: high
      containers: [{name: checkout, resources: {requests: {cpu: "10", memory: 16Gi}}}]
