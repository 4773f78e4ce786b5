# Generated from charts/muster by `make manifests`. docs/install.md has the steps: the CRDs and the
# certificates are not in this file, and both images need setting.
apiVersion: v1
kind: Namespace
metadata:
  name: muster-system
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
value: 1000000000
description: For Muster's own pods, which the work that they place must not displace.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: "muster"
      app.kubernetes.io/component: scheduler
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: muster-scheduler
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    clientConnection:
      qps: 500
      burst: 1000
    leaderElection:
      leaderElect: true
      resourceNamespace: "muster-system"
      resourceName: muster
      leaseDuration: 15s
      renewDeadline: 10s
      retryPeriod: 2s
    profiles:
      - schedulerName: "muster"
        plugins:
          score:
            disabled:
              - name: NodeResourcesFit
              - name: NodeResourcesBalancedAllocation
    # Two entries, because one timeout covers all of an entry's verbs. The first three block the
    # scheduling loop, while a bind is held for up to five minutes.
    extenders:
      - filterVerb: filter
        prioritizeVerb: prioritize
        preemptVerb: preempt
        weight: 1
        httpTimeout: 5s
        urlPrefix: https://127.0.0.1:8443
        enableHTTPS: true
        nodeCacheCapable: true
        tlsConfig:
          serverName: muster.muster-system.svc
          caFile: /etc/muster/scheduler-tls/ca.crt
          certFile: /etc/muster/scheduler-tls/tls.crt
          keyFile: /etc/muster/scheduler-tls/tls.key
      - bindVerb: bind
        httpTimeout: 10m
        urlPrefix: https://127.0.0.1:8443
        enableHTTPS: true
        nodeCacheCapable: true
        tlsConfig:
          serverName: muster.muster-system.svc
          caFile: /etc/muster/scheduler-tls/ca.crt
          certFile: /etc/muster/scheduler-tls/tls.crt
          keyFile: /etc/muster/scheduler-tls/tls.key
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [""]
    resources: [nodes, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  # A policy lets it create pods only in a dry run.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, create]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/binding, events, pods/eviction]
    verbs: [create]
  # It suspends and resumes jobs. A job or a PodGroup carries what the next leader must know about it.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, mpijobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [sparkoperator.k8s.io]
    resources: [sparkapplications]
    verbs: [get, list, watch, patch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceslices, resourceclaims, resourceclaimtemplates]
    verbs: [list, watch]
  # To free the devices that a failed bind left allocated. From 1.36 that needs both.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [patch]
  - apiGroups: [muster.scheduler]
    resources: [usagerecords]
    verbs: [list, create, update, deletecollection]
  - apiGroups: [muster.scheduler]
    resources: [queues, reservations]
    verbs: [list, watch]
  - apiGroups: [muster.scheduler]
    resources: [queues/status, reservations/status]
    verbs: [patch]
  - apiGroups: ["scheduling.x-k8s.io"]
    resources: [podgroups]
    verbs: [list, watch, patch]
  - apiGroups: ["scheduling.x-k8s.io"]
    resources: [podgroups/status]
    verbs: [patch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses, podgroups]
    verbs: [list, watch]
  # To ask an autoscaler for a gang's nodes.
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests, capacitybuffers]
    verbs: [list, watch, create, delete]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [list, watch, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-view
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
    # The roles edit and admin include view.
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: ["scheduling.x-k8s.io"]
    resources: [podgroups]
    verbs: [get, list, watch]
  - apiGroups: [views.muster.scheduler]
    resources: [musterjobs, musterqueues, musternodes, musterquotas, musterreservations, musterusages]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-queue-reader
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [muster.scheduler]
    resources: [queues]
    verbs: [get, list, watch]
  - apiGroups: [views.muster.scheduler]
    resources: [musterqueues, musternodes, musterreservations]
    verbs: [get, list, watch]
---
# For muster report. The records name every namespace's users and jobs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-usage-reader
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [muster.scheduler]
    resources: [usagerecords]
    verbs: [get, list]
---
# The page's files hold nothing about the cluster, and a namespace's role cannot reach them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-page
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [views.muster.scheduler]
    resources: [pages]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "muster"}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: "muster-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-kube-scheduler
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: "muster-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-volume-scheduler
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: "muster-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-auth-delegator
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: "muster-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-page
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-page}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [muster]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: muster}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: "muster-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: muster-auth-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: "muster-system"}
---
apiVersion: v1
kind: Service
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/component: scheduler
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: "muster"
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/component: scheduler
        app.kubernetes.io/instance: muster
        app.kubernetes.io/name: muster
      annotations:
        # kube-scheduler reads its configuration and its CA once, so a change replaces the pods.
        checksum/scheduler: "1975b648505ecfc5716cdd79091caa86eaf4ed5f4ea327d530cd83d539438329"
        kubectl.kubernetes.io/default-container: muster
    spec:
      serviceAccountName: muster
      priorityClassName: "muster"
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: muster
                    app.kubernetes.io/instance: "muster"
                    app.kubernetes.io/component: scheduler
      containers:
        - name: muster
          image: "muster:0.2.0"
          imagePullPolicy: IfNotPresent
          command: [muster]
          args:
            - serve
            - --listen=:8443
            - --tls-cert=/etc/muster/server-tls/tls.crt
            - --tls-key=/etc/muster/server-tls/tls.key
            - --client-ca=/etc/muster/server-tls/ca.crt
            - "--verb-client=muster-scheduler"
            - --follow-lease=muster-system/muster
            - --hostname=$(POD_NAME)
            - --views
            - --scheduler-name=muster
            - --pod-group-api=scheduling.x-k8s.io
            - --placement=Auto
            - --shortlist=16
            - --exclusive-min-fill=0.8
            - --group-timeout=30s
            - --starvation-after=60s
            - --member-timeout=5m
            - --max-wait=14d
            - --usage-half-life=7d
            - --model-label=nvidia.com/gpu.product
            - --evictions=on
            - --api-qps=500
            - --log-level=info
            - --log-format=json
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: https, containerPort: 8443}
          livenessProbe:
            httpGet: {scheme: HTTPS, port: 8443, path: /healthz}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: 8443, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          # The API server goes on calling a pod for a moment after it starts to terminate.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 200m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: server-tls, mountPath: /etc/muster/server-tls, readOnly: true}
        - name: kube-scheduler
          image: "registry.k8s.io/kube-scheduler:v1.34.3"
          imagePullPolicy: IfNotPresent
          command: [kube-scheduler]
          args:
            - --config=/etc/muster/scheduler/config.yaml
            - --bind-address=0.0.0.0
            - --secure-port=10259
            # The lookup would need a role in kube-system. Tokens still work without it.
            - --authentication-skip-lookup
          ports:
            - {name: scheduler, containerPort: 10259}
          # This asks Muster: a scheduler whose Muster stays down must give up the Lease.
          livenessProbe:
            httpGet: {scheme: HTTPS, port: 8443, path: /healthz}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: 10259, path: /healthz}
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 200m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scheduler, mountPath: /etc/muster/scheduler, readOnly: true}
            - {name: scheduler-tls, mountPath: /etc/muster/scheduler-tls, readOnly: true}
      volumes:
        - name: scheduler
          configMap: {name: muster-scheduler}
        - name: server-tls
          secret: {secretName: "muster-server-tls", defaultMode: 288} # 0440
        - name: scheduler-tls
          secret: {secretName: "muster-scheduler-tls", defaultMode: 288} # 0440
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.views.muster.scheduler
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  group: views.muster.scheduler
  version: v1alpha1
  # Below every CRD's, so that no short name which works today changes its meaning.
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: "muster-system", name: muster, port: 443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
  annotations:
    # Otherwise AKS edits the namespace selectors, and Helm's next upgrade conflicts with that.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: gate.muster.scheduler
    admissionReviewVersions: [v1]
    sideEffects: None
    # A pod that misses the gate is still held to its quota. It only waits at a higher cost.
    failurePolicy: Ignore
    timeoutSeconds: 5
    # An operator's webhook may set the scheduler or the group after this one has run.
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {namespace: "muster-system", name: muster, path: /mutate}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
      # Muster denies an in-place resize that would take a queue past its limit.
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/resize]
        operations: [UPDATE]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","muster-system"]
    matchConditions:
      - name: served-scheduler
        expression: 'object.spec.schedulerName in ["muster"]'
  - name: jobs.muster.scheduler
    admissionReviewVersions: [v1]
    sideEffects: None
    # A pod that misses the gate is still held to its quota. It only waits at a higher cost.
    failurePolicy: Ignore
    timeoutSeconds: 5
    # An operator's webhook may set the scheduler or the group after this one has run.
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {namespace: "muster-system", name: muster, path: /mutate}
    rules:
      - apiGroups: [batch]
        apiVersions: ["*"]
        resources: [jobs]
        operations: [CREATE]
      - apiGroups: [jobset.x-k8s.io]
        apiVersions: ["*"]
        resources: [jobsets]
        operations: [CREATE]
      - apiGroups: [kubeflow.org]
        apiVersions: ["*"]
        resources: [pytorchjobs, mpijobs]
        operations: [CREATE]
      - apiGroups: [ray.io]
        apiVersions: ["*"]
        resources: [rayclusters, rayjobs]
        operations: [CREATE]
      - apiGroups: [sparkoperator.k8s.io]
        apiVersions: ["*"]
        resources: [sparkapplications]
        operations: [CREATE]
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: ["*"]
        resources: [trainjobs]
        operations: [CREATE]
      - apiGroups: [apps]
        apiVersions: ["*"]
        resources: [deployments, statefulsets]
        operations: [CREATE]
      - apiGroups: [leaderworkerset.x-k8s.io]
        apiVersions: ["*"]
        resources: [leaderworkersets]
        operations: [CREATE]
      - {apiGroups: [batch], apiVersions: [v1], resources: [cronjobs], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","muster-system"]
    matchConditions:
      - name: not-part-of-another-job
        expression: '!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["JobSet", "TrainJob", "LeaderWorkerSet", "MPIJob", "RayJob", "Pod"] && owner.?controller.orValue(false))'
  # Puts a job's user back when kubectl replace drops it.
  - name: user.muster.scheduler
    admissionReviewVersions: [v1]
    sideEffects: None
    # A pod that misses the gate is still held to its quota. It only waits at a higher cost.
    failurePolicy: Ignore
    timeoutSeconds: 5
    # An operator's webhook may set the scheduler or the group after this one has run.
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {namespace: "muster-system", name: muster, path: /mutate}
    rules:
      - {apiGroups: [batch], apiVersions: ["*"], resources: [jobs], operations: [UPDATE]}
      - {apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], resources: [jobsets], operations: [UPDATE]}
      - {apiGroups: [kubeflow.org], apiVersions: ["*"], resources: [pytorchjobs, mpijobs], operations: [UPDATE]}
      - {apiGroups: [ray.io], apiVersions: ["*"], resources: [rayclusters, rayjobs], operations: [UPDATE]}
      - {apiGroups: [sparkoperator.k8s.io], apiVersions: ["*"], resources: [sparkapplications], operations: [UPDATE]}
      - {apiGroups: [trainer.kubeflow.org], apiVersions: ["*"], resources: [trainjobs], operations: [UPDATE]}
      - {apiGroups: [apps], apiVersions: ["*"], resources: [deployments, statefulsets], operations: [UPDATE]}
      - {apiGroups: [leaderworkerset.x-k8s.io], apiVersions: ["*"], resources: [leaderworkersets], operations: [UPDATE]}
      - {apiGroups: [batch], apiVersions: [v1], resources: [cronjobs], operations: [UPDATE]}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","muster-system"]
    matchConditions:
      - name: user-dropped
        expression: >-
          [oldObject, object].map(each, dyn(each).spec.?jobTemplate.orValue(dyn(each)).?metadata.?annotations[?"muster.scheduler/user"].hasValue())
          == [true, false]
  # Sets schedulerName on the pods that the admission policy would refuse for want of one.
  - name: scheduler-name.muster.scheduler
    admissionReviewVersions: [v1]
    sideEffects: None
    # A pod that misses the gate is still held to its quota. It only waits at a higher cost.
    failurePolicy: Ignore
    timeoutSeconds: 5
    # An operator's webhook may set the scheduler or the group after this one has run.
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {namespace: "muster-system", name: muster, path: /mutate}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
    namespaceSelector:
      matchExpressions:
        - key: muster.scheduler/queue
          operator: Exists
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","muster-system"]
    matchConditions:
      - name: default-scheduler
        expression: 'object.spec.schedulerName == "default-scheduler"'
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: muster-leader-election
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: muster, namespace: "muster-system"}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: ["muster-system"]
          verbs: [get, create, update]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
      # A PodGroup's queue overrides that of its pods.
      - apiGroups: ["scheduling.x-k8s.io"]
        apiVersions: ["*"]
        resources: [podgroups]
        operations: [UPDATE]
  matchConditions:
    # A kubelet's mirror pods come with their node.
    - name: not-a-kubelet
      expression: '!("system:nodes" in request.userInfo.?groups.orValue([]))'
    # The API server takes several times as long over a request that gets past the conditions.
    - name: something-to-check
      expression: >-
        request.operation == "CREATE" ?
        !(object.spec.schedulerName in ["muster"]) || has(object.spec.nodeName) :
        object.metadata.?labels != oldObject.metadata.?labels || request.resource.resource != "pods" ||
        object.metadata.?annotations[?"scheduling.k8s.io/group-name"] !=
        oldObject.metadata.?annotations[?"scheduling.k8s.io/group-name"]
  variables:
    - name: creating
      expression: request.operation == "CREATE"
    - name: changedLabels
      expression: >-
        variables.creating ? [] :
        ["muster.scheduler/queue", "scheduling.x-k8s.io/pod-group", "muster.scheduler/exclusive",
        "muster.scheduler/app", "muster.scheduler/type"].filter(key,
        object.metadata.?labels[?key] != oldObject.metadata.?labels[?key])
  validations:
    - expression: >-
        !variables.creating || object.spec.schedulerName != "default-scheduler" || object.spec.?nodeName.orValue("") != ""
      message: >-
        this namespace has a queue, so spec.schedulerName must be muster; Muster's webhook sets that, and
        has not answered, so Muster may be down; set it yourself, and the pod waits for Muster
    - expression: '!variables.creating || object.spec.schedulerName in ["muster"]'
      message: "this namespace has a queue, so spec.schedulerName must be muster"
    - expression: '!variables.creating || object.spec.?nodeName.orValue("") == ""'
      message: this namespace has a queue, so spec.nodeName may not be set; use a nodeSelector
    - expression: size(variables.changedLabels) == 0
      messageExpression: >-
        "this namespace has a queue, so the label " + string(variables.changedLabels[0]) +
        " may not change"
    # Volcano's controller adds the annotation to a pod that has none, and may come after the Binding.
    - expression: >-
        variables.creating || object.metadata.?annotations[?"scheduling.k8s.io/group-name"] ==
        oldObject.metadata.?annotations[?"scheduling.k8s.io/group-name"] ||
        (oldObject.metadata.?annotations[?"scheduling.k8s.io/group-name"].orValue("") == "" &&
        (dyn(oldObject).?spec.?nodeName.orValue("") == "" ||
        authorizer.group("scheduling.volcano.sh").resource("queues").check("update").allowed()))
      message: this namespace has a queue, so the annotation scheduling.k8s.io/group-name may not change
    - expression: variables.creating || dyn(object).?spec.?queue == dyn(oldObject).?spec.?queue
      message: this namespace has a queue, so spec.queue may not change
---
# Each policy costs the API server time on every write to a pod, so one guards all of its annotations.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: muster-annotations
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/status]
        operations: [CREATE, UPDATE]
      - apiGroups: ["scheduling.x-k8s.io"]
        apiVersions: ["*"]
        resources: [podgroups]
        operations: [UPDATE]
  matchConditions:
    - name: one-changes
      expression: >-
        request.operation == "CREATE" ? (object.metadata.?annotations[?"muster.scheduler/hold"].hasValue() || object.metadata.?annotations[?"muster.scheduler/priority"].hasValue() || object.metadata.?annotations[?"muster.scheduler/user"].orValue(request.userInfo.username) != request.userInfo.username) :
        object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences ||
        object.metadata.?annotations != oldObject.metadata.?annotations && (["muster.scheduler/memory", "muster.scheduler/started-in", "muster.scheduler/suspended-by-muster", "muster.scheduler/untracked"].exists(key, object.metadata.?annotations[?key].hasValue() && object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) ||
        ["muster.scheduler/time-limit", "muster.scheduler/hold", "muster.scheduler/user", "muster.scheduler/priority"].exists(key,
        object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
  variables:
    - name: counted
      expression: 'request.operation == "UPDATE" && !oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))'
    # An administrator's hold counts on a job whose owner Muster does not find.
    - name: wasHeld
      expression: >-
        false && request.operation == "UPDATE" &&
        dyn(oldObject).metadata.?annotations[?"muster.scheduler/hold"].orValue("") == "admin"
    - name: said
      expression: 'variables.counted ? dyn(oldObject).metadata.?annotations.orValue({}) : {}'
    - name: says
      expression: 'variables.counted || !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)) ? dyn(object).metadata.?annotations.orValue({}) : {}'
    - name: hold
      expression: '(variables.wasHeld ? dyn(object).metadata.?annotations.orValue({}) : variables.says)[?"muster.scheduler/hold"].orValue("")'
    - name: holdBefore
      expression: 'variables.wasHeld ? "admin" : variables.said[?"muster.scheduler/hold"].orValue("")'
    - name: user
      expression: variables.says[?"muster.scheduler/user"].orValue("")
    - name: userBefore
      expression: variables.said[?"muster.scheduler/user"].orValue("")
    - name: priority
      expression: variables.says[?"muster.scheduler/priority"].orValue("")
    - name: priorityBefore
      expression: variables.said[?"muster.scheduler/priority"].orValue("")
    # A CronJob's template has been checked, and its controller only copies that.
    - name: isScheduledRun
      expression: >-
        request.operation == "CREATE" && request.resource.resource == "jobs" &&
        object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "CronJob") &&
        authorizer.group("batch").resource("cronjobs").subresource("status").namespace(request.namespace).check("update").allowed()
    - name: isLower
      expression: >-
        variables.priority.matches("^-?[0-9]{1,9}$") && (variables.priorityBefore.matches("^-?[0-9]{1,10}$") ?
        int(variables.priority) < int(variables.priorityBefore) : int(variables.priority) < 0)
    # The garbage collector, which takes owners off, may update anything.
    - name: isAdmin
      expression: >-
        (variables.counted || request.operation == "CREATE") && (authorizer.group("muster.scheduler").resource("queues").subresource("status").check("patch").allowed() || authorizer.group("muster.scheduler").resource("queues").check("update").allowed())
    - name: mayLiftHold
      expression: >-
        variables.isAdmin || variables.wasHeld && (authorizer.group("muster.scheduler").resource("queues").subresource("status").check("patch").allowed() || authorizer.group("muster.scheduler").resource("queues").check("update").allowed())
  validations:
    - expression: >-
        request.operation == "CREATE" || !["muster.scheduler/memory", "muster.scheduler/started-in", "muster.scheduler/suspended-by-muster", "muster.scheduler/untracked"].exists(key, object.metadata.?annotations[?key].hasValue() && object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) ||
        authorizer.group("muster.scheduler").resource("queues").subresource("status").check("patch").allowed() || authorizer.group("muster.scheduler").resource("queues").check("update").allowed()
      message: only Muster, or someone who may update Queues, may write the annotations muster.scheduler/memory, muster.scheduler/started-in, muster.scheduler/suspended-by-muster, muster.scheduler/untracked
    - expression: >-
        variables.hold == variables.holdBefore ||
        (variables.hold in ["", "user"] && variables.holdBefore in ["", "user", "time-limit"]) ||
        !variables.counted && !variables.wasHeld && request.operation == "UPDATE" || variables.isScheduledRun ||
        variables.mayLiftHold
      message: >-
        you may set the annotation muster.scheduler/hold to "user", and remove it if it says "user" or
        "time-limit"; any other change is for someone who may update Queues
    - expression: >-
        variables.user == variables.userBefore ||
        (!variables.counted && variables.user == request.userInfo.username) || variables.isScheduledRun
      message: >-
        the annotation muster.scheduler/user says who created the job, and nobody may set, change or remove it;
        leave it out of a new job, and keep it in an edit
    - expression: >-
        variables.priority == variables.priorityBefore || variables.isLower || variables.isScheduledRun || variables.isAdmin
      message: >-
        you may set the annotation muster.scheduler/priority to a whole number below 0, or below the one that it
        has; any other change is for someone who may update Queues
    # Under another owner, they would no longer count.
    - expression: >-
        (variables.holdBefore in ["", "user", "time-limit"] && variables.priorityBefore == "") ||
        !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)) ||
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences || variables.mayLiftHold
      message: only someone who may update Queues may change the owners of a job that has a priority or their hold
    # A job could otherwise be backfilled with a short limit, and then raise it.
    - expression: >-
        request.operation == "CREATE" || object.metadata.?annotations[?"muster.scheduler/time-limit"] ==
        oldObject.metadata.?annotations[?"muster.scheduler/time-limit"] || authorizer.group("muster.scheduler").resource("queues").check("update").allowed()
      message: only someone who may update Queues may change the annotation muster.scheduler/time-limit
---
# A CronJob's template may say only what its author could say on a Job.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: muster-cron-jobs
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [cronjobs]
        operations: [CREATE, UPDATE]
  variables:
    - name: counted
      expression: 'request.operation == "UPDATE" && !false'
    # An administrator's hold counts on a job whose owner Muster does not find.
    - name: wasHeld
      expression: >-
        false && request.operation == "UPDATE" &&
        dyn(oldObject).spec.jobTemplate.?metadata.?annotations[?"muster.scheduler/hold"].orValue("") == "admin"
    - name: said
      expression: 'variables.counted ? dyn(oldObject).spec.jobTemplate.?metadata.?annotations.orValue({}) : {}'
    - name: says
      expression: 'variables.counted || !false ? dyn(object).spec.jobTemplate.?metadata.?annotations.orValue({}) : {}'
    - name: hold
      expression: '(variables.wasHeld ? dyn(object).spec.jobTemplate.?metadata.?annotations.orValue({}) : variables.says)[?"muster.scheduler/hold"].orValue("")'
    - name: holdBefore
      expression: 'variables.wasHeld ? "admin" : variables.said[?"muster.scheduler/hold"].orValue("")'
    - name: user
      expression: variables.says[?"muster.scheduler/user"].orValue("")
    - name: userBefore
      expression: variables.said[?"muster.scheduler/user"].orValue("")
    - name: priority
      expression: variables.says[?"muster.scheduler/priority"].orValue("")
    - name: priorityBefore
      expression: variables.said[?"muster.scheduler/priority"].orValue("")
    # A CronJob's template has been checked, and its controller only copies that.
    - name: isScheduledRun
      expression: >-
        request.operation == "CREATE" && request.resource.resource == "jobs" &&
        object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "CronJob") &&
        authorizer.group("batch").resource("cronjobs").subresource("status").namespace(request.namespace).check("update").allowed()
    - name: isLower
      expression: >-
        variables.priority.matches("^-?[0-9]{1,9}$") && (variables.priorityBefore.matches("^-?[0-9]{1,10}$") ?
        int(variables.priority) < int(variables.priorityBefore) : int(variables.priority) < 0)
    # The garbage collector, which takes owners off, may update anything.
    - name: isAdmin
      expression: >-
        (variables.counted || request.operation == "CREATE") && (authorizer.group("muster.scheduler").resource("queues").subresource("status").check("patch").allowed() || authorizer.group("muster.scheduler").resource("queues").check("update").allowed())
    - name: mayLiftHold
      expression: >-
        variables.isAdmin || variables.wasHeld && (authorizer.group("muster.scheduler").resource("queues").subresource("status").check("patch").allowed() || authorizer.group("muster.scheduler").resource("queues").check("update").allowed())
  validations:
    - expression: >-
        variables.hold == variables.holdBefore ||
        (variables.hold in ["", "user"] && variables.holdBefore in ["", "user", "time-limit"]) ||
        !variables.counted && !variables.wasHeld && request.operation == "UPDATE" || variables.isScheduledRun ||
        variables.mayLiftHold
      message: >-
        you may set the annotation muster.scheduler/hold to "user", and remove it if it says "user" or
        "time-limit"; any other change is for someone who may update Queues
    - expression: >-
        variables.user == variables.userBefore ||
        (!variables.counted && variables.user == request.userInfo.username) || variables.isScheduledRun
      message: >-
        the annotation muster.scheduler/user says who created the job, and nobody may set, change or remove it;
        leave it out of a new job, and keep it in an edit
    - expression: >-
        variables.priority == variables.priorityBefore || variables.isLower || variables.isScheduledRun || variables.isAdmin
      message: >-
        you may set the annotation muster.scheduler/priority to a whole number below 0, or below the one that it
        has; any other change is for someone who may update Queues
    # Under another owner, they would no longer count.
    - expression: >-
        (variables.holdBefore in ["", "user", "time-limit"] && variables.priorityBefore == "") ||
        !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)) ||
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences || variables.mayLiftHold
      message: only someone who may update Queues may change the owners of a job that has a priority or their hold
---
# Muster tries a job's template before it evicts for it. RBAC cannot allow a dry run alone.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: muster-dry-run
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
  matchConditions:
    - name: muster-calls
      expression: request.userInfo.username == "system:serviceaccount:muster-system:muster"
  validations:
    - expression: request.?dryRun.orValue(false)
      message: Muster may create pods only in a dry run
---
# A job that runs keeps its queue and its limit. Its owner cannot lift every hold, raise it or pose as another.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: muster-jobs
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [batch]
        apiVersions: ["*"]
        resources: [jobs, jobs/status]
        operations: [CREATE, UPDATE]
      - apiGroups: [jobset.x-k8s.io]
        apiVersions: ["*"]
        resources: [jobsets]
        operations: [CREATE, UPDATE]
      - apiGroups: [kubeflow.org]
        apiVersions: ["*"]
        resources: [pytorchjobs, mpijobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [ray.io]
        apiVersions: ["*"]
        resources: [rayclusters, rayjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [sparkoperator.k8s.io]
        apiVersions: ["*"]
        resources: [sparkapplications]
        operations: [CREATE, UPDATE]
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: ["*"]
        resources: [trainjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [apps]
        apiVersions: ["*"]
        resources: [deployments, statefulsets, deployments/status, statefulsets/status]
        operations: [CREATE, UPDATE]
      - apiGroups: [leaderworkerset.x-k8s.io]
        apiVersions: ["*"]
        resources: [leaderworkersets]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: something-to-check
      expression: >-
        request.operation == "CREATE" ? (object.metadata.?annotations[?"muster.scheduler/hold"].hasValue() || object.metadata.?annotations[?"muster.scheduler/priority"].hasValue() || object.metadata.?annotations[?"muster.scheduler/user"].orValue(request.userInfo.username) != request.userInfo.username) :
        object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences ||
        object.metadata.?annotations != oldObject.metadata.?annotations ||
        object.metadata.?labels != oldObject.metadata.?labels ||
        object.metadata.?generation != oldObject.metadata.?generation
  variables:
    - name: before
      expression: 'dyn(request.operation == "CREATE" ? object : oldObject)'
    - name: counted
      expression: 'request.operation == "UPDATE" && !oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["JobSet", "TrainJob", "LeaderWorkerSet", "MPIJob", "RayJob", "Pod"] && owner.?controller.orValue(false))'
    # An administrator's hold counts on a job whose owner Muster does not find.
    - name: wasHeld
      expression: >-
        true && request.operation == "UPDATE" &&
        dyn(oldObject).metadata.?annotations[?"muster.scheduler/hold"].orValue("") == "admin"
    - name: said
      expression: 'variables.counted ? dyn(oldObject).metadata.?annotations.orValue({}) : {}'
    - name: says
      expression: 'variables.counted || !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["JobSet", "TrainJob", "LeaderWorkerSet", "MPIJob", "RayJob", "Pod"] && owner.?controller.orValue(false)) ? dyn(object).metadata.?annotations.orValue({}) : {}'
    - name: hold
      expression: '(variables.wasHeld ? dyn(object).metadata.?annotations.orValue({}) : variables.says)[?"muster.scheduler/hold"].orValue("")'
    - name: holdBefore
      expression: 'variables.wasHeld ? "admin" : variables.said[?"muster.scheduler/hold"].orValue("")'
    - name: user
      expression: variables.says[?"muster.scheduler/user"].orValue("")
    - name: userBefore
      expression: variables.said[?"muster.scheduler/user"].orValue("")
    - name: priority
      expression: variables.says[?"muster.scheduler/priority"].orValue("")
    - name: priorityBefore
      expression: variables.said[?"muster.scheduler/priority"].orValue("")
    # A CronJob's template has been checked, and its controller only copies that.
    - name: isScheduledRun
      expression: >-
        request.operation == "CREATE" && request.resource.resource == "jobs" &&
        object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "CronJob") &&
        authorizer.group("batch").resource("cronjobs").subresource("status").namespace(request.namespace).check("update").allowed()
    - name: isLower
      expression: >-
        variables.priority.matches("^-?[0-9]{1,9}$") && (variables.priorityBefore.matches("^-?[0-9]{1,10}$") ?
        int(variables.priority) < int(variables.priorityBefore) : int(variables.priority) < 0)
    # The garbage collector, which takes owners off, may update anything.
    - name: isAdmin
      expression: >-
        (variables.counted || request.operation == "CREATE") && (authorizer.group("muster.scheduler").resource("queues").subresource("status").check("patch").allowed() || authorizer.group("muster.scheduler").resource("queues").check("update").allowed())
    - name: mayLiftHold
      expression: >-
        variables.isAdmin || variables.wasHeld && (authorizer.group("muster.scheduler").resource("queues").subresource("status").check("patch").allowed() || authorizer.group("muster.scheduler").resource("queues").check("update").allowed())
    - name: runPolicy
      expression: dyn(object).spec.?runPolicy.orValue(dyn(object).spec)
    - name: runPolicyBefore
      expression: variables.before.spec.?runPolicy.orValue(variables.before.spec)
    - name: mayChangeTerms
      expression: variables.runPolicyBefore.?suspend.orValue(false) || authorizer.group("muster.scheduler").resource("queues").check("update").allowed()
    - name: isMusters
      expression: >-
        namespaceObject.metadata.?labels[?"muster.scheduler/queue"].hasValue() ||
        object.metadata.?labels[?"muster.scheduler/queue"].hasValue() ||
        dyn(object).spec.?template.?spec.?schedulerName.orValue("") in ["muster"]
  validations:
    - expression: >-
        request.operation == "CREATE" || !["muster.scheduler/memory", "muster.scheduler/started-in", "muster.scheduler/suspended-by-muster", "muster.scheduler/untracked"].exists(key, object.metadata.?annotations[?key].hasValue() && object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) ||
        authorizer.group("muster.scheduler").resource("queues").subresource("status").check("patch").allowed() || authorizer.group("muster.scheduler").resource("queues").check("update").allowed()
      message: only Muster, or someone who may update Queues, may write the annotations muster.scheduler/memory, muster.scheduler/started-in, muster.scheduler/suspended-by-muster, muster.scheduler/untracked
    - expression: >-
        variables.hold == variables.holdBefore ||
        (variables.hold in ["", "user"] && variables.holdBefore in ["", "user", "time-limit"]) ||
        !variables.counted && !variables.wasHeld && request.operation == "UPDATE" || variables.isScheduledRun ||
        variables.mayLiftHold
      message: >-
        you may set the annotation muster.scheduler/hold to "user", and remove it if it says "user" or
        "time-limit"; any other change is for someone who may update Queues
    - expression: >-
        variables.user == variables.userBefore ||
        (!variables.counted && variables.user == request.userInfo.username) || variables.isScheduledRun
      message: >-
        the annotation muster.scheduler/user says who created the job, and nobody may set, change or remove it;
        leave it out of a new job, and keep it in an edit
    - expression: >-
        variables.priority == variables.priorityBefore || variables.isLower || variables.isScheduledRun || variables.isAdmin
      message: >-
        you may set the annotation muster.scheduler/priority to a whole number below 0, or below the one that it
        has; any other change is for someone who may update Queues
    # Under another owner, they would no longer count.
    - expression: >-
        (variables.holdBefore in ["", "user", "time-limit"] && variables.priorityBefore == "") ||
        !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)) ||
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences || variables.mayLiftHold
      message: only someone who may update Queues may change the owners of a job that has a priority or their hold
    - expression: >-
        object.metadata.?annotations[?"muster.scheduler/time-limit"] ==
        variables.before.metadata.?annotations[?"muster.scheduler/time-limit"] || variables.mayChangeTerms
      message: >-
        only someone who may update Queues may change the annotation muster.scheduler/time-limit, unless the job
        is suspended; hold it first
    - expression: >-
        !variables.runPolicyBefore.?activeDeadlineSeconds.hasValue() ||
        (variables.runPolicy.?activeDeadlineSeconds.hasValue() &&
        variables.runPolicy.activeDeadlineSeconds <= variables.runPolicyBefore.activeDeadlineSeconds) ||
        !variables.isMusters || variables.mayChangeTerms
      message: >-
        only someone who may update Queues may raise activeDeadlineSeconds, unless the job is suspended; hold it
        first
    # Pods that run keep their queue in any case. Only a Job's status tells that some do.
    - expression: >-
        object.metadata.?labels[?"muster.scheduler/queue"] ==
        variables.before.metadata.?labels[?"muster.scheduler/queue"] ||
        request.resource.group != "batch" || variables.before.?status.?ready.orValue(0) == 0 ||
        variables.mayChangeTerms
      message: >-
        only someone who may update Queues may change the label muster.scheduler/queue of a job that runs; hold it
        first
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: muster-priority
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
  matchConditions:
    - name: musters-class
      expression: 'object.spec.?priorityClassName.orValue("") == "muster"'
  validations:
    - expression: "false"
      message: the PriorityClass muster is only for Muster's own pods
---
# Kubernetes lets any namespace name the system classes, and they outrank every team's work.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: muster-system-priority
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/status]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: a-system-class
      expression: >-
        object.spec.?priorityClassName.orValue("") in
        ["system-cluster-critical", "system-node-critical"]
    # A mirror pod runs whether or not it is admitted. A DaemonSet gets no such exception, since a
    # team can make one.
    - name: not-a-kubelet
      expression: '!("system:nodes" in request.userInfo.?groups.orValue([]))'
  variables:
    - name: queue
      expression: object.metadata.?labels[?"muster.scheduler/queue"]
    # Other changes to a pod that exists must pass, or its finalizers could not be removed.
    - name: joinsAQueue
      expression: >-
        request.operation == "CREATE" ?
        variables.queue.hasValue() ||
        (has(namespaceObject.metadata.labels) && "muster.scheduler/queue" in namespaceObject.metadata.labels) :
        variables.queue.hasValue() && variables.queue != oldObject.metadata.?labels[?"muster.scheduler/queue"]
  validations:
    - expression: '!variables.joinsAQueue'
      messageExpression: >-
        "a pod that has a queue may not use the PriorityClass " + string(object.spec.priorityClassName) +
        "; name another class, or run a cluster's agent with no queue"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: muster
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: muster.scheduler/queue
          operator: Exists
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","muster-system"]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: muster-annotations
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: muster-annotations
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: muster-cron-jobs
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: muster-cron-jobs
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: muster-dry-run
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: muster-dry-run
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: muster-jobs
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: muster-jobs
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: muster-priority
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: muster-priority
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["muster-system"]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: muster-system-priority
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: muster-system-priority
  validationActions: [Deny]
  matchResources:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","muster-system"]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: muster-system-priority-update
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: muster-system-priority
  validationActions: [Deny]
  matchResources:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status], operations: [UPDATE]}
    objectSelector:
      matchExpressions: [{key: muster.scheduler/queue, operator: Exists}]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","muster-system"]
