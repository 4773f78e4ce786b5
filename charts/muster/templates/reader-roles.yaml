{{- /* The views cannot be watched. With that verb, kubectl -w gets Muster's reason and not a Forbidden. */ -}}
{{- $name := include "muster.name" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels:
    {{- include "muster.labels" . | nindent 4 }}
    # The roles edit and admin include view.
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: {{ toJson .Values.muster.podGroupApis }}
    resources: [podgroups]
    verbs: [get, list, watch]
  {{- if (.Values.views).enabled }}
  - apiGroups: [views.muster.scheduler]
    resources: [musterjobs, musterqueues, musternodes, musterquotas, musterreservations, musterusages]
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-queue-reader
  labels: {{- include "muster.labels" . | nindent 4 }}
rules:
  - apiGroups: [muster.scheduler]
    resources: [queues]
    verbs: [get, list, watch]
  {{- if (.Values.views).enabled }}
  - apiGroups: [views.muster.scheduler]
    resources: [musterqueues, musternodes, musterreservations]
    verbs: [get, list, watch]
  {{- end }}
---
# For muster report. The records name every namespace's users and jobs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-usage-reader
  labels: {{- include "muster.labels" . | nindent 4 }}
rules:
  - apiGroups: [muster.scheduler]
    resources: [usagerecords]
    verbs: [get, list]
