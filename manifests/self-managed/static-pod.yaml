# For /etc/kubernetes/manifests on each control-plane host. Muster must be a static pod or a system
# service here, because the scheduler cannot place any pod while Muster is down.
apiVersion: v1
kind: Pod
metadata:
  name: muster
  namespace: kube-system
spec:
  # Shares loopback and the host name, which is the Lease's holder, with kube-scheduler.
  hostNetwork: true
  priorityClassName: system-node-critical
  priority: 2000001000
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: muster
      image: muster:0.2.0
      command: [muster]
      args:
        - serve
        - --kubeconfig=/etc/kubernetes/muster/muster.conf
        - --listen=127.0.0.1:8443
        - --tls-cert=/etc/kubernetes/muster/server.crt
        - --tls-key=/etc/kubernetes/muster/server.key
        - --client-ca=/etc/kubernetes/muster/ca.crt
        - --verb-client=muster-scheduler
        - --follow-lease=kube-system/kube-scheduler
      livenessProbe:
        httpGet: {scheme: HTTPS, host: 127.0.0.1, port: 8443, path: /healthz}
        timeoutSeconds: 5
      resources:
        requests: {cpu: 200m, memory: 256Mi}
        limits: {memory: 1Gi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: files, mountPath: /etc/kubernetes/muster, readOnly: true}
  volumes:
    - name: files
      hostPath: {path: /etc/kubernetes/muster, type: Directory}
