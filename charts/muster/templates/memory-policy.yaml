{{- if .Values.admissionPolicy.enabled }}
{{- $name := include "muster.name" . -}}
# The next leader believes these annotations. Each names its object's UID, so none can be forged at
# creation. Anyone may remove one, since tools that replace a whole object do.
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
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, jobs/status]
        operations: [UPDATE]
      - apiGroups: {{ toJson .Values.muster.podGroupApis }}
        apiVersions: ["*"]
        resources: [podgroups]
        operations: [UPDATE]
  matchConditions:
    - name: a-record-is-written
      expression: >-
        ["muster.scheduler/memory", "muster.scheduler/started-in"].exists(key,
        object.metadata.?annotations[?key].hasValue() &&
        object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
  validations:
    - expression: >-
        authorizer.group("muster.scheduler").resource("queues").subresource("status").check("patch").allowed() ||
        authorizer.group("muster.scheduler").resource("queues").check("update").allowed()
      message: >-
        only Muster, or someone who may update Queues, may write the annotations muster.scheduler/memory and
        muster.scheduler/started-in
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-memory
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}-memory
  validationActions: [Deny]
{{- end }}
