{{- if .Values.admissionPolicy.enabled }}
{{- $name := include "muster.name" . -}}
{{- $records := list "muster.scheduler/memory" "muster.scheduler/started-in" "muster.scheduler/suspended-by-muster" "muster.scheduler/untracked" -}}
# The next leader believes these annotations. One that a new object brings gains it nothing: it names
# another UID, or is judged afresh. Anyone may remove one, since tools that replace a whole object do.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-memory
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/status]
        operations: [UPDATE]
            {{- include "muster.jobRules" "UPDATE" | trim | nindent 6 }}
      - apiGroups: {{ toJson .Values.muster.podGroupApis }}
        apiVersions: ["*"]
        resources: [podgroups]
        operations: [UPDATE]
  matchConditions:
    - name: a-record-is-written
      expression: >-
        {{ toJson $records }}.exists(key,
        object.metadata.?annotations[?key].hasValue() &&
        object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
  validations:
    - expression: {{ include "muster.mayWriteRecords" . }}
      message: only Muster, or someone who may update Queues, may write the annotations {{ join ", " $records }}
---
{{ include "muster.policyBinding" (list . (printf "%s-memory" $name)) }}
{{- end }}
