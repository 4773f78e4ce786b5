# One replica leads and the others stand by.
replicas: 2

# Pods with this spec.schedulerName are placed by Muster.
schedulerName: muster
# Further names to serve, for operators that write their own, such as volcano or
# scheduler-plugins-scheduler. No other scheduler in the cluster may serve them.
extraSchedulerNames: []

muster:
  # No image is published: build the Dockerfile and push it to your own registry.
  image:
    repository: muster
    tag: "" # the chart's appVersion
    pullPolicy: IfNotPresent
  # Each of these is the flag of the same name.
  podGroupApis: [scheduling.x-k8s.io]
  placement: Auto
  shortlist: 16
  exclusiveTypes: []
  exclusiveMinFill: 0.8
  groupTimeout: 30s # from 1ms to 5m
  starvationAfter: 60s
  memberTimeout: 5m
  brokenGangTimeout: "" # 10m, for gangs that a controller would make again; or a time for all, or "off"
  maxWait: 14d # or "off"
  usageHalfLife: 7d
  # Node labels, widest first. Every gang is then kept as close together as it can be. For example:
  #   AWS:    [topology.k8s.aws/network-node-layer-1, topology.k8s.aws/network-node-layer-2, topology.k8s.aws/network-node-layer-3]
  #   GCP:    [cloud.google.com/gce-topology-block, cloud.google.com/gce-topology-subblock, cloud.google.com/gce-topology-host]
  #   NVLink: [nvidia.com/gpu.clique]
  topologyLevels: []
  # The resources that count as accelerators, in place of the well-known GPU, TPU and NPU names. An
  # entry may hold one *, as in nvidia.com/mig-*.
  accelerators: []
  modelLabel: nvidia.com/gpu.product
  # The resource that a DeviceClass counts as, such as {gpu.nvidia.com: nvidia.com/gpu}.
  deviceClasses: {}
  evictions: "on"
  apiQps: 500
  logLevel: info
  logFormat: json
  extraArgs: []
  resources:
    requests: {cpu: 200m, memory: 256Mi}
    limits: {memory: 1Gi}

scheduler:
  image:
    repository: registry.k8s.io/kube-scheduler
    tag: "" # the cluster's version, less any vendor suffix
    pullPolicy: IfNotPresent
  qps: 500
  burst: 1000
  leaderElection:
    leaseDuration: 15s
    renewDeadline: 10s
    retryPeriod: 2s
  extraArgs: []
  # Its memory grows with the cluster, so it has no limit.
  resources:
    requests: {cpu: 200m, memory: 256Mi}

tls:
  # chart: made at install, and kept across upgrades.
  # cert-manager: issued and renewed under a CA of the release's own.
  # existing: Secrets that you provide, each with tls.crt, tls.key and ca.crt.
  source: chart
  # How long the chart's certificates last, or cert-manager's CA.
  days: 3650
  existing:
    serverSecret: "" # NAME-server-tls; its certificate must be good for NAME.NAMESPACE.svc
    schedulerSecret: "" # NAME-scheduler-tls
    caBundle: "" # PEM, for the webhook; the default is ca.crt of the server's Secret
  # The common name of the scheduler's certificate, which alone may call the verbs for real.
  schedulerCommonName: muster-scheduler

# Suspends new jobs that are far back in line, and gates new pods that must wait, so that a backlog
# stays outside kube-scheduler. It sets schedulerName on jobs that ask for a gang or a queue and,
# with the admission policy, in namespaces that have a queue.
webhook:
  enabled: true
  timeoutSeconds: 5
  # Called instead of the Service, where the API server cannot reach that.
  url: ""

# Keeps jobs from dodging their queue, their time limit or a hold.
admissionPolicy:
  enabled: true

# Serves kubectl get musterjobs, musterqueues and musternodes, and the page, through an APIService.
# While no replica answers, no namespace in the cluster can finish being deleted. Only one release
# in a cluster can have this on.
views:
  enabled: true

# Gives the Lease's renewals the API priority of leader election, apart from Bindings.
flowSchema:
  enabled: true

monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

# The default is a class that the chart creates, at the highest priority open to users.
priorityClassName: ""
# Leaves runAsUser, runAsGroup and fsGroup unset. On OpenShift the chart does that by itself.
platformAssignsUser: false
imagePullSecrets: []
podAnnotations: {}
podLabels: {}
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
# The default prefers to put each replica on a node of its own.
affinity: {}
# Replaces NAME, which is the release's name, followed by -muster unless it has that word.
fullnameOverride: ""
