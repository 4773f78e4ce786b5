# The cluster from which a release's record is made. It sets every field that a snapshot stores, and
# nothing in it moves by itself: no pod may be evicted or started without a verb.
apiVersion: v1
kind: NodeList
items:
  - metadata: {name: gpu-1, labels: {kubernetes.io/hostname: gpu-1, zone: a, generation: "3"}}
    spec: &gpu-only
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    status: &gpu-size
      allocatable: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8", pods: "110"}
  - metadata: {name: gpu-2, labels: {kubernetes.io/hostname: gpu-2, zone: b, generation: "4"}}
    spec: *gpu-only
    status: *gpu-size
  - metadata: {name: gpu-3, labels: {kubernetes.io/hostname: gpu-3, zone: b, generation: "4"}}
    spec: *gpu-only
    status: *gpu-size
  - metadata: {name: cpu-1, labels: {kubernetes.io/hostname: cpu-1}}
    status: &cpu-size
      allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
  - {metadata: {name: cpu-2, labels: {kubernetes.io/hostname: cpu-2}}, status: *cpu-size}
  - {metadata: {name: cpu-3}, status: *cpu-size}
  - {metadata: {name: cordoned}, spec: {unschedulable: true}, status: *cpu-size}
  - metadata: {name: db, labels: {muster.scheduler/dedicated-namespace: data}}
    status: *cpu-size
---
apiVersion: v1
kind: NamespaceList
items:
  - metadata: {name: ml, labels: {muster.scheduler/queue: research}}
  - metadata: {name: shop, labels: {team: shop}}
  - metadata: {name: batch}
  - metadata: {name: data}
---
apiVersion: muster.scheduler/v1alpha1
kind: QueueList
items:
  - {metadata: {name: company}, spec: {capability: {nvidia.com/gpu: "24"}}}
  - metadata: {name: research}
    spec:
      parent: company
      deserved: {nvidia.com/gpu: "8"}
      capability: {nvidia.com/gpu: "14", cpu: 200500m}
  - metadata: {name: production}
    spec:
      parent: company
      guarantee: {nvidia.com/gpu: "4"}
      deserved: {nvidia.com/gpu: "16"}
      namespaces: [shop]
      reclaimable: false
      allowExclusive: true
      placement: Pack
  - {metadata: {name: orphan}, spec: {parent: missing, namespaces: ["*"]}}
  - {metadata: {name: unreadable}, spec: {capability: {cpu: lots}}}
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroupList
items:
  - {metadata: {name: pretrain, namespace: ml}, spec: {minMember: 2}}
  - metadata: {name: finetune, namespace: ml, creationTimestamp: "2026-01-01T11:00:00Z"}
    spec: {minMember: 2, minResources: {nvidia.com/gpu: "4"}}
  - metadata: {name: serve, namespace: shop, labels: {muster.scheduler/queue: production}}
    spec: {minMember: 2, scheduleTimeoutSeconds: 300}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: ray, namespace: batch}
spec: {minMember: 1, queue: default}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: etl, namespace: batch}
spec: {selector: {matchLabels: {app: etl}}}
status: {disruptionsAllowed: 1}
---
apiVersion: v1
kind: PodList
items:
  - metadata: &pretrain
      name: pretrain-0
      namespace: ml
      creationTimestamp: "2026-01-01T10:00:00Z"
      labels: {scheduling.x-k8s.io/pod-group: pretrain}
      ownerReferences: [{kind: Job, name: pretrain, uid: pretrain, controller: true}]
    spec: &pretrain-spec
      nodeName: gpu-1
      tolerations: &gpu-nodes [{key: nvidia.com/gpu, operator: Exists}]
      containers:
        - resources: {requests: {cpu: "24", memory: 192Gi}, limits: {nvidia.com/gpu: "6"}}
    status: &running {phase: Running}
  - metadata: {<<: *pretrain, name: pretrain-1}
    spec: {<<: *pretrain-spec, nodeName: gpu-2}
    status: *running

  # This gang lacks quota, and is gated.
  - metadata: &finetune
      name: finetune-0
      namespace: ml
      labels: {scheduling.x-k8s.io/pod-group: finetune}
    spec: &finetune-spec
      tolerations: *gpu-nodes
      schedulingGates: [{name: muster.scheduler/admission}]
      containers: [{resources: {limits: {nvidia.com/gpu: "2"}}}]
  - {metadata: {<<: *finetune, name: finetune-1}, spec: *finetune-spec}

  # This gang fits, and so has seats.
  - metadata: &serve
      name: serve-0
      namespace: shop
      labels: {scheduling.x-k8s.io/pod-group: serve, app: serve}
    spec: &serve-spec
      tolerations: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
      nodeSelector: {zone: b}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: generation, operator: Gt, values: ["3"]}]
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: serve}}
              namespaceSelector: {matchLabels: {team: shop}}
      containers:
        - ports: [{containerPort: 80, hostPort: 8080}]
          resources: {limits: {nvidia.com/gpu: "2"}}
  - {metadata: {<<: *serve, name: serve-1}, spec: *serve-spec}

  - metadata:
      name: ray-head
      namespace: batch
      labels: {ray.io/node-type: head}
      annotations: {scheduling.k8s.io/group-name: ray}
    spec: {nodeName: cpu-2, priority: 5, containers: &small [{resources: {requests: {cpu: 500m}}}]}
    status: *running
  - metadata:
      name: half-a-gang
      namespace: batch
      labels: {scheduling.x-k8s.io/pod-group: pair}
      annotations: {muster.scheduler/min-member: "2"}
    spec: {containers: *small}
  - metadata:
      name: search
      namespace: shop
      labels: {muster.scheduler/app: search, muster.scheduler/exclusive: app}
    spec: {nodeName: cpu-3, priority: 1000, containers: *small}
    status: *running
  - metadata:
      name: agent
      namespace: data
      ownerReferences: [{kind: DaemonSet, name: agent, uid: agent, controller: true}]
    spec: {nodeName: db, containers: *small}
    status: *running
  - metadata: {name: mirror, namespace: data, annotations: {kubernetes.io/config.mirror: x}}
    spec: {nodeName: db, containers: *small}
    status: *running
  - metadata: {name: done, namespace: batch}
    spec: {nodeName: cpu-1, containers: *small}
    status: {phase: Succeeded}
  - metadata: {name: stopping, namespace: data, deletionTimestamp: "2999-01-01T00:00:00Z"}
    spec: {nodeName: db, containers: *small}
    status: {phase: Running, conditions: [{type: DisruptionTarget, status: "True"}]}
  - metadata: {name: foreign, namespace: batch}
    spec:
      schedulerName: other
      preemptionPolicy: Never
      schedulingGates: [{name: example.com/gate}]
      volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]
      topologySpreadConstraints: [{topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
      containers: *small
  - metadata: {name: lost, namespace: batch, labels: {muster.scheduler/queue: orphan}}
    spec: {containers: *small}

  # shop/checkout fits nowhere, and would preempt batch/report.
  - metadata: {name: report, namespace: batch}
    spec: {nodeName: cpu-1, priority: -10, containers: [{resources: {requests: {cpu: "8"}}}]}
    status: *running
  - metadata: {name: web, namespace: shop, labels: {muster.scheduler/preemptible: "false"}}
    spec: {nodeName: cpu-1, priority: 1000, containers: [{resources: {requests: {cpu: "4"}}}]}
    status: *running
  - metadata: &etl {name: etl-a, namespace: batch, labels: {app: etl}}
    spec: &etl-spec
      nodeName: cpu-2
      priority: -10
      containers: [{resources: {requests: {cpu: "5"}}}]
    status: *running
  - {metadata: {<<: *etl, name: etl-b}, spec: *etl-spec, status: *running}
  - {metadata: {<<: *etl, name: etl-c}, spec: *etl-spec, status: *running}
  - metadata: {name: checkout, namespace: shop}
    spec: {priority: 1000, containers: [{resources: {requests: {cpu: "10"}}}]}
    status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}
