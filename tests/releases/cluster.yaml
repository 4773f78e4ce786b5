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
---
# A second team, on nodes of its own, with time limits, racks, volumes and devices.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {muster.scheduler/queue: lab}}}
  - apiVersion: muster.scheduler/v1alpha1
    kind: Queue
    metadata: {name: lab, uid: lab, labels: {cost-centre: "7"}}
    spec:
      capability: {nvidia.com/gpu@H100: "8"}
      weight: 3
      maxPriority: 100
      defaultTimeLimit: 1h
      maxTimeLimit: 2d
      minRunTime: 10m
  - apiVersion: v1
    kind: Node
    metadata:
      name: lab-1
      labels: {kubernetes.io/hostname: lab-1, rack: r1, nvidia.com/gpu.product: H100}
    spec: &lab-only
      taints: [{key: lab, effect: NoSchedule}, {key: old, effect: PreferNoSchedule}]
    status: &lab-size
      allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata: {name: lab-2, labels: {kubernetes.io/hostname: lab-2, rack: r2}}
    spec: *lab-only
    status: *lab-size
  - apiVersion: scheduling.k8s.io/v1
    kind: PriorityClass
    metadata: {name: patient}
    value: 50
    preemptionPolicy: Never
  - apiVersion: scheduling.volcano.sh/v1beta1
    kind: PodGroup
    metadata: {name: tiered, namespace: lab}
    spec: {minMember: 2, priorityClassName: patient, networkTopology: {mode: hard}}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: sweep, namespace: lab}
    spec: {selector: {matchLabels: {app: sweep}}, unhealthyPodEvictionPolicy: AlwaysAllow}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: sweep, namespace: lab, uid: sweep, creationTimestamp: "2026-01-01T09:00:00Z"}
    spec: {parallelism: 2, completions: 8}
    status: {succeeded: 3, failedIndexes: "4,6"}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: paused, namespace: lab}, spec: {suspend: true}}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: scratch}
    spec:
      nodeAffinity:
        required: &rack-2
          nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [r2]}]}]
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: scratch, namespace: lab}
    spec: {volumeName: scratch}
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata: {name: fpga.example.com}
    spec:
      extendedResourceName: example.com/fpga
      selectors: [{cel: {expression: "device.driver == 'fpga.example.com'"}}]
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: lab-1}
    spec:
      driver: fpga.example.com
      nodeName: lab-1
      pool: {name: lab-1, generation: 2, resourceSliceCount: 1}
      devices:
        - {name: a, attributes: &new {model: {string: new}, lanes: {int: 16}, fast: {bool: true}}}
        - {name: b, attributes: *new}
        - {name: tainted, taints: [{key: hot, effect: NoSchedule}]}
        - {name: shared, allowMultipleAllocations: true}
        - {name: part, consumesCounters: [{counterSet: c}]}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaimTemplate
    metadata: {name: fpga, namespace: lab}
    spec:
      spec: &one-fpga
        devices:
          requests:
            - name: fpga
              exactly:
                deviceClassName: fpga.example.com
                selectors:
                  - cel: {expression: "device.attributes['fpga.example.com'].model == 'new'"}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata:
      name: sweep-0-fpga
      namespace: lab
      resourceVersion: "5"
      ownerReferences: [{kind: Pod, name: sweep-0}]
    spec: *one-fpga
    status:
      reservedFor: [{uid: lab/sweep-0}]
      allocation:
        devices: {results: [{request: fpga, driver: fpga.example.com, pool: lab-1, device: a}]}
        nodeSelector:
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [lab-1]}]}]
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata:
      name: picky
      namespace: lab
      annotations: {resource.kubernetes.io/extended-resource-claim: "true"}
    spec:
      devices:
        constraints: [{matchAttribute: fpga.example.com/model}]
        requests:
          - {name: watch, exactly: {deviceClassName: fpga.example.com, adminAccess: true}}
          - name: either
            firstAvailable:
              - {name: all, deviceClassName: fpga.example.com, allocationMode: All}
              - {name: two, deviceClassName: fpga.example.com, count: 2, tolerations: [{key: hot}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: sweep-0
      namespace: lab
      labels: {app: sweep, scheduling.x-k8s.io/pod-group: sweep}
      annotations:
        muster.scheduler/min-member: "1"
        muster.scheduler/started-with: "1"
        muster.scheduler/time-limit: 90m
      ownerReferences: [{kind: Job, name: sweep, uid: sweep, controller: true}]
    spec:
      nodeName: lab-1
      priorityClassName: patient
      activeDeadlineSeconds: 7200
      terminationGracePeriodSeconds: 120
      resourceClaims: &fpga [{name: fpga, resourceClaimTemplateName: fpga}]
      containers: &one-cpu [{resources: {requests: {cpu: "1"}}}]
    status:
      phase: Running
      resourceClaimStatuses: [{name: fpga, resourceClaimName: sweep-0-fpga}]
      conditions:
        - {type: PodScheduled, status: "True", lastTransitionTime: "2999-01-01T00:00:00Z"}
        - {type: Ready, status: "True"}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: failed-start
      namespace: lab
      annotations: {muster.scheduler/failed-start: "true"}
      ownerReferences: [{kind: Pod, name: sweep-0, uid: lab/sweep-0}]
    spec: {nodeName: lab-1, containers: *one-cpu}
    status: {phase: Failed}
  - apiVersion: v1
    kind: Pod
    metadata: {name: near-data, namespace: lab, labels: {app: near-data}}
    spec:
      tolerations: &lab-nodes [{key: lab, operator: Exists}]
      volumes: [{name: v, persistentVolumeClaim: {claimName: scratch}}]
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 10, preference: {matchExpressions: [{key: rack, operator: Exists}]}}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - &by-sweep {topologyKey: rack, labelSelector: {matchLabels: {app: sweep}}}
          preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, podAffinityTerm: *by-sweep}]
      topologySpreadConstraints:
        - topologyKey: rack
          whenUnsatisfiable: DoNotSchedule
          maxSkew: 2
          minDomains: 2
          nodeTaintsPolicy: Honor
          labelSelector: {matchLabels: {app: near-data}}
      containers: *one-cpu
  - apiVersion: v1
    kind: Pod
    metadata: {name: wants-fpga, namespace: lab}
    spec:
      tolerations: *lab-nodes
      resourceClaims: *fpga
      affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [*by-sweep]}}
      containers: *one-cpu
  - apiVersion: v1
    kind: Pod
    metadata:
      name: half-a-rack
      namespace: lab
      labels: {scheduling.x-k8s.io/pod-group: racked}
      annotations:
        muster.scheduler/min-member: "2"
        muster.scheduler/required-topology: rack
        muster.scheduler/preferred-topology: kubernetes.io/hostname
        muster.scheduler/segment-size: "2"
    spec: {tolerations: *lab-nodes, containers: *one-cpu}
    status: {nominatedNodeName: lab-2}
