{{- $account := include "muster.name" . -}}
{{- $name := printf "%s-dry-run" $account -}}
# Muster tries a job's template before it evicts for it. RBAC cannot allow a dry run alone.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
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
    - name: muster-calls
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ $account }}"
  validations:
    - expression: request.?dryRun.orValue(false)
      message: Muster may create pods only in a dry run
---
{{ include "muster.policyBinding" (list . $name) }}
