{{- if .Values.admissionPolicy.enabled }}
{{- $name := include "muster.name" . -}}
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
        operations: [CREATE, UPDATE]
      # A PodGroup's queue overrides that of its pods.
      - apiGroups: {{ toJson .Values.muster.podGroupApis }}
        apiVersions: ["*"]
        resources: [podgroups]
        operations: [UPDATE]
  matchConditions:
    # A kubelet's mirror pods come with their node.
    - name: not-a-kubelet
      expression: '!("system:nodes" in request.userInfo.?groups.orValue([]))'
    # The API server takes several times as long over a request that gets past the conditions.
    - name: something-to-check
      expression: >-
        request.operation == "CREATE" ?
        !(object.spec.schedulerName in {{ include "muster.schedulerNames" . }}) || has(object.spec.nodeName) :
        object.metadata.?labels != oldObject.metadata.?labels || request.resource.resource != "pods" ||
        object.metadata.?annotations[?"scheduling.k8s.io/group-name"] !=
        oldObject.metadata.?annotations[?"scheduling.k8s.io/group-name"]
  variables:
    - name: creating
      expression: request.operation == "CREATE"
    - name: changedLabels
      expression: >-
        variables.creating ? [] :
        ["muster.scheduler/queue", "scheduling.x-k8s.io/pod-group", "muster.scheduler/exclusive",
        "muster.scheduler/app", "muster.scheduler/type"].filter(key,
        object.metadata.?labels[?key] != oldObject.metadata.?labels[?key])
  validations:
    {{- if and .Values.webhook.enabled (not (has "default-scheduler" (include "muster.schedulerNames" . | fromJsonArray))) }}
    - expression: >-
        !variables.creating || object.spec.schedulerName != "default-scheduler" || object.spec.?nodeName.orValue("") != ""
      message: >-
        this namespace has a queue, so spec.schedulerName must be {{ include "muster.schedulerNames" . | fromJsonArray | join " or " }}; Muster's webhook sets that, and
        has not answered, so Muster may be down; set it yourself, and the pod waits for Muster
    {{- end }}
    - expression: '!variables.creating || object.spec.schedulerName in {{ include "muster.schedulerNames" . }}'
      message: "this namespace has a queue, so spec.schedulerName must be {{ include "muster.schedulerNames" . | fromJsonArray | join " or " }}"
    - expression: '!variables.creating || object.spec.?nodeName.orValue("") == ""'
      message: this namespace has a queue, so spec.nodeName may not be set; use a nodeSelector
    - expression: size(variables.changedLabels) == 0
      messageExpression: >-
        "this namespace has a queue, so the label " + string(variables.changedLabels[0]) +
        " may not change"
    # Volcano's controller adds the annotation to a pod that has none, and may come after the Binding.
    - expression: >-
        variables.creating || object.metadata.?annotations[?"scheduling.k8s.io/group-name"] ==
        oldObject.metadata.?annotations[?"scheduling.k8s.io/group-name"] ||
        (oldObject.metadata.?annotations[?"scheduling.k8s.io/group-name"].orValue("") == "" &&
        (dyn(oldObject).?spec.?nodeName.orValue("") == "" ||
        authorizer.group("scheduling.volcano.sh").resource("queues").check("update").allowed()))
      message: this namespace has a queue, so the annotation scheduling.k8s.io/group-name may not change
    - expression: variables.creating || dyn(object).?spec.?queue == dyn(oldObject).?spec.?queue
      message: this namespace has a queue, so spec.queue may not change
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: muster.scheduler/queue
          operator: Exists
        - {{ include "muster.otherNamespaces" . | indent 10 | trim }}
{{- end }}
