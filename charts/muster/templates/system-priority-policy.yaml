{{- if .Values.admissionPolicy.enabled }}
{{- $name := include "muster.name" . -}}
# Kubernetes lets any namespace name the system classes, and they outrank every team's work.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-system-priority
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/status]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: a-system-class
      expression: >-
        object.spec.?priorityClassName.orValue("") in
        ["system-cluster-critical", "system-node-critical"]
    # A mirror pod runs whether or not it is admitted. A DaemonSet gets no such exception, since a
    # team can make one.
    - name: not-a-kubelet
      expression: '!("system:nodes" in request.userInfo.?groups.orValue([]))'
  variables:
    - name: queue
      expression: object.metadata.?labels[?"muster.scheduler/queue"]
    # Other changes to a pod that exists must pass, or its finalizers could not be removed.
    - name: joinsAQueue
      expression: >-
        request.operation == "CREATE" ?
        variables.queue.hasValue() ||
        (has(namespaceObject.metadata.labels) && "muster.scheduler/queue" in namespaceObject.metadata.labels) :
        variables.queue.hasValue() && variables.queue != oldObject.metadata.?labels[?"muster.scheduler/queue"]
  validations:
    - expression: '!variables.joinsAQueue'
      messageExpression: >-
        "a pod that has a queue may not use the PriorityClass " + string(object.spec.priorityClassName) +
        "; name another class, or run a cluster's agent with no queue"
{{- /* Only a pod with a queue label can join a queue by an update, so no other pays for the check. */}}
{{- range $suffix, $operation := dict "" "CREATE" "-update" "UPDATE" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-system-priority{{ $suffix }}
  labels: {{- include "muster.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}-system-priority
  validationActions: [Deny]
  matchResources:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status], operations: [{{ $operation }}]}
    {{- if eq $operation "UPDATE" }}
    objectSelector:
      matchExpressions: [{key: muster.scheduler/queue, operator: Exists}]
    {{- end }}
    namespaceSelector:
      matchExpressions:
        - {{ include "muster.otherNamespaces" $ | indent 10 | trim }}
{{- end }}
{{- end }}
