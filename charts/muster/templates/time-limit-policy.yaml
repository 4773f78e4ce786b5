{{- if .Values.admissionPolicy.enabled }}
{{- $name := include "muster.name" . -}}
# A job could otherwise be backfilled with a short limit, and then raise it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-time-limit
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/status]
        operations: [UPDATE]
  matchConditions:
    - name: the-limit-changes
      expression: >-
        object.metadata.?annotations[?"muster.scheduler/time-limit"] !=
        oldObject.metadata.?annotations[?"muster.scheduler/time-limit"]
  validations:
    - expression: {{ include "muster.mayUpdateQueues" . }}
      message: only someone who may update Queues may change the annotation muster.scheduler/time-limit
---
{{ include "muster.policyBinding" (list . (printf "%s-time-limit" $name)) }}
{{- end }}
