{{- if and .Values.admissionPolicy.enabled (not .Values.priorityClassName) }}
{{- $name := include "muster.name" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-priority
  labels: {{- include "muster.labels" . | nindent 4 }}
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
      expression: 'object.spec.?priorityClassName.orValue("") == {{ toJson $name }}'
  validations:
    - expression: "false"
      message: the PriorityClass {{ $name }} is only for Muster's own pods
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-priority
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}-priority
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [{{ .Release.Namespace | quote }}]
{{- end }}
