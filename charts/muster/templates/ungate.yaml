{{- /*
Runs once the webhook and Muster are gone, since nothing else would ever open their gates or resume
their jobs. The release's ServiceAccount is gone by then too, so the Job brings its own.
*/ -}}
{{- $name := printf "%s-ungate" (include "muster.name" .) -}}
{{- define "muster.postDelete" -}}
labels: {{- include "muster.labels" (first .) | nindent 2 }}
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "muster.postDelete" (list . 0) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  {{- include "muster.postDelete" (list . 0) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, patch]
  {{- include "muster.jobAccess" (list "muster.batchKinds" "list, patch") | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  {{- include "muster.postDelete" (list . 1) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "muster.postDelete" (list . 2) | nindent 2 }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "muster.labels" . | nindent 8 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      {{- include "muster.podSettings" . | nindent 6 }}
      containers:
        - name: ungate
          image: {{ include "muster.image" . | quote }}
          imagePullPolicy: {{ .Values.muster.image.pullPolicy }}
          command: [muster]
          args: [ungate]
          resources: {{- toYaml .Values.muster.resources | nindent 12 }}
          {{- include "muster.containerSecurity" . | nindent 10 }}
