{{- $name := include "muster.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "muster.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "muster.labels" . | nindent 4 }}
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
    resources: [pods/binding, events{{ if eq (include "muster.evictions" .) "on" }}, pods/eviction{{ end }}]
    verbs: [create]
  # It suspends and resumes jobs. A job or a PodGroup carries what the next leader must know about it.
  {{- include "muster.jobAccess" (list "muster.batchKinds" "get, list, watch, patch") | trim | nindent 2 }}
  {{- include "muster.jobAccess" (list "muster.serviceKinds" "get, list, watch") | trim | nindent 2 }}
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
  - apiGroups: {{ toJson .Values.muster.podGroupApis }}
    resources: [podgroups]
    verbs: [list, watch, patch]
  - apiGroups: {{ toJson .Values.muster.podGroupApis }}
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
{{- /* The cluster's own roles for kube-scheduler follow what each version of it needs. */}}
{{- range $suffix, $role := dict "" $name "-kube-scheduler" "system:kube-scheduler" "-volume-scheduler" "system:volume-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}{{ $suffix }}
  labels: {{- include "muster.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "muster.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "muster.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
