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
        operations: [CREATE, UPDATE]
      - apiGroups: {{ toJson .Values.muster.podGroupApis }}
        apiVersions: ["*"]
        resources: [podgroups]
        operations: [UPDATE]
  matchConditions:
    - name: one-changes
      expression: >-
        request.operation == "CREATE" ? {{ include "muster.bringsControls" "object.metadata" }} :
        object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences ||
        object.metadata.?annotations != oldObject.metadata.?annotations && ({{ include "muster.writesRecord" . }} ||
        ["muster.scheduler/time-limit", "muster.scheduler/hold", "muster.scheduler/user", "muster.scheduler/priority"].exists(key,
        object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
  variables:
    {{- include "muster.controlVariables" (list "metadata" "muster.hasController") | nindent 4 }}
  validations:
    {{- include "muster.recordGuard" . | nindent 4 }}
    {{- include "muster.controlGuards" . | nindent 4 }}
    # A job could otherwise be backfilled with a short limit, and then raise it.
    - expression: >-
        request.operation == "CREATE" || object.metadata.?annotations[?"muster.scheduler/time-limit"] ==
        oldObject.metadata.?annotations[?"muster.scheduler/time-limit"] || {{ include "muster.mayUpdateQueues" . }}
      message: only someone who may update Queues may change the annotation muster.scheduler/time-limit
---
{{ include "muster.policyBinding" (list . $name) }}
{{- end }}
