{{- if .Values.admissionPolicy.enabled }}
{{- $name := printf "%s-jobs" (include "muster.name" .) -}}
# A job that runs keeps its queue and its limit. Its owner cannot lift every hold, raise it or pose as another.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- include "muster.jobRules" "CREATE, UPDATE" | trim | nindent 6 }}
  matchConditions:
    - name: something-to-check
      expression: >-
        request.operation == "CREATE" ? {{ include "muster.bringsControls" "object.metadata" }} :
        object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences ||
        object.metadata.?annotations != oldObject.metadata.?annotations ||
        object.metadata.?labels != oldObject.metadata.?labels ||
        object.metadata.?generation != oldObject.metadata.?generation
  variables:
    - name: before
      expression: 'dyn(request.operation == "CREATE" ? object : oldObject)'
    {{- include "muster.controlVariables" (list "metadata" "muster.isPartOfAnother") | nindent 4 }}
    - name: runPolicy
      expression: dyn(object).spec.?runPolicy.orValue(dyn(object).spec)
    - name: runPolicyBefore
      expression: variables.before.spec.?runPolicy.orValue(variables.before.spec)
    - name: mayChangeTerms
      expression: variables.runPolicyBefore.?suspend.orValue(false) || {{ include "muster.mayUpdateQueues" . }}
    - name: isMusters
      expression: >-
        namespaceObject.metadata.?labels[?"muster.scheduler/queue"].hasValue() ||
        object.metadata.?labels[?"muster.scheduler/queue"].hasValue() ||
        dyn(object).spec.?template.?spec.?schedulerName.orValue("") in {{ include "muster.schedulerNames" . }}
  validations:
    {{- include "muster.recordGuard" . | nindent 4 }}
    {{- include "muster.controlGuards" . | nindent 4 }}
    - expression: >-
        object.metadata.?annotations[?"muster.scheduler/time-limit"] ==
        variables.before.metadata.?annotations[?"muster.scheduler/time-limit"] || variables.mayChangeTerms
      message: >-
        only someone who may update Queues may change the annotation muster.scheduler/time-limit, unless the job
        is suspended; hold it first
    - expression: >-
        !variables.runPolicyBefore.?activeDeadlineSeconds.hasValue() ||
        (variables.runPolicy.?activeDeadlineSeconds.hasValue() &&
        variables.runPolicy.activeDeadlineSeconds <= variables.runPolicyBefore.activeDeadlineSeconds) ||
        !variables.isMusters || variables.mayChangeTerms
      message: >-
        only someone who may update Queues may raise activeDeadlineSeconds, unless the job is suspended; hold it
        first
    # Pods that run keep their queue in any case. Only a Job's status tells that some do.
    - expression: >-
        object.metadata.?labels[?"muster.scheduler/queue"] ==
        variables.before.metadata.?labels[?"muster.scheduler/queue"] ||
        request.resource.group != "batch" || variables.before.?status.?ready.orValue(0) == 0 ||
        variables.mayChangeTerms
      message: >-
        only someone who may update Queues may change the label muster.scheduler/queue of a job that runs; hold it
        first
---
{{ include "muster.policyBinding" (list . $name) }}
{{- end }}
