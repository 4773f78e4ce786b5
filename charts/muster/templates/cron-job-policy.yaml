{{- if .Values.admissionPolicy.enabled }}
{{- $name := printf "%s-cron-jobs" (include "muster.name" .) -}}
# A CronJob's template may say only what its author could say on a Job.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [cronjobs]
        operations: [CREATE, UPDATE]
  variables:
    {{- include "muster.controlVariables" (list "spec.jobTemplate.?metadata" "muster.never") | nindent 4 }}
  validations:
    {{- include "muster.controlGuards" . | nindent 4 }}
---
{{ include "muster.policyBinding" (list . $name) }}
{{- end }}
