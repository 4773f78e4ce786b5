# For kube-scheduler --config, where Muster runs on the same host and serves the default scheduler.
# This one is for Kubernetes 1.37 and later. Earlier releases refuse podGroupPostFilter.
# The paths are kubeadm's, and those of docs/install.md.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
  qps: 500
  burst: 1000
profiles:
  - schedulerName: default-scheduler
    plugins:
      # Preemption for groups never calls the preempt verb, and would pass by guarantees.
      podGroupPostFilter:
        disabled:
          - name: "*"
      # These two would outvote Muster's order of nodes. Their filters stay on.
      score:
        disabled:
          - name: NodeResourcesFit
          - name: NodeResourcesBalancedAllocation
# Two entries, because one timeout covers all of an entry's verbs. The first three block the
# scheduling loop, while a bind is held for up to five minutes. Neither may be ignorable, or the
# scheduler would bind the pods that Muster refuses.
extenders:
  - urlPrefix: https://127.0.0.1:8443
    filterVerb: filter
    prioritizeVerb: prioritize
    preemptVerb: preempt
    weight: 1
    httpTimeout: 5s
    nodeCacheCapable: true
    enableHTTPS: true
    tlsConfig:
      caFile: /etc/kubernetes/muster/ca.crt
      certFile: /etc/kubernetes/muster/scheduler.crt
      keyFile: /etc/kubernetes/muster/scheduler.key
  - urlPrefix: https://127.0.0.1:8443
    bindVerb: bind
    httpTimeout: 10m
    nodeCacheCapable: true
    enableHTTPS: true
    tlsConfig:
      caFile: /etc/kubernetes/muster/ca.crt
      certFile: /etc/kubernetes/muster/scheduler.crt
      keyFile: /etc/kubernetes/muster/scheduler.key
