{{- $version := "" -}}
{{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" -}}
{{- if $.Capabilities.APIVersions.Has (printf "%s/MutatingAdmissionPolicy" .) }}{{ $version = . }}{{ end -}}
{{- end -}}
{{- if and $version .Values.admissionPolicy.enabled }}
{{- $name := printf "%s-scheduler-name" (include "muster.name" .) -}}
# The API server does this itself, so a team can create pods while Muster is down.
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
    namespaceSelector:
      matchExpressions:
        - key: muster.scheduler/queue
          operator: Exists
        - {{ include "muster.otherNamespaces" . | indent 10 | trim }}
  matchConditions:
    - name: default-scheduler
      expression: object.spec.schedulerName == "default-scheduler" && object.spec.?nodeName.orValue("") == ""
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "add", path: "/spec/schedulerName", value: "{{ .Values.schedulerName }}"}]'
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
{{- end }}
