# Lets the Spark operator make PodGroups. Change the subject to your operator's ServiceAccount.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spark-operator-podgroups
rules:
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [get, list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spark-operator-podgroups
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spark-operator-podgroups}
subjects:
  - {kind: ServiceAccount, name: spark-operator-controller, namespace: spark-operator}
