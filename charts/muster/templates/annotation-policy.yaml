{{- if .Values.admissionPolicy.enabled }}
{{- $name := printf "%s-annotations" (include "muster.name" .) -}}
# Each policy costs the API server time on every write to a pod, so one guards all of its annotations.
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
        resources: [pods, pods/status]
        operations: [UPDATE]
      - apiGroups: {{ toJson .Values.muster.podGroupApis }}
        apiVersions: ["*"]
        resources: [podgroups]
        operations: [UPDATE]
  matchConditions:
    - name: one-changes
      expression: >-
        {{ include "muster.writesRecord" . }} ||
        object.metadata.?annotations[?"muster.scheduler/time-limit"] !=
        oldObject.metadata.?annotations[?"muster.scheduler/time-limit"]
  validations:
    {{- include "muster.recordGuard" . | nindent 4 }}
    # A job could otherwise be backfilled with a short limit, and then raise it.
    - expression: >-
        object.metadata.?annotations[?"muster.scheduler/time-limit"] ==
        oldObject.metadata.?annotations[?"muster.scheduler/time-limit"] || {{ include "muster.mayUpdateQueues" . }}
      message: only someone who may update Queues may change the annotation muster.scheduler/time-limit
---
{{ include "muster.policyBinding" (list . $name) }}
{{- end }}
