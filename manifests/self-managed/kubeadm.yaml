# Add `scheduler` to your cluster's ClusterConfiguration. kubeadm writes kube-scheduler's manifest
# from that at each upgrade, and so undoes any edit of the manifest itself.
# Before kubeadm 1.31 the version is v1beta3, where extraArgs is a map: {config: PATH}.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
scheduler:
  extraArgs:
    - name: config
      value: /etc/kubernetes/muster/scheduler-config.yaml
  extraVolumes:
    - name: muster
      hostPath: /etc/kubernetes/muster
      mountPath: /etc/kubernetes/muster
      readOnly: true
      pathType: Directory
