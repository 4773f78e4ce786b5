{{/*
The guards on muster.scheduler/hold, /user and /priority, which count only on what the user made.
A policy that uses them has the variables of "muster.controlVariables".
*/}}

{{/* CEL: another job, or a pod, controls the object with this metadata. */}}
{{- define "muster.isPartOfAnother" -}}
{{ . }}.?ownerReferences.orValue([]).exists(owner, owner.kind in ["JobSet", "TrainJob", "LeaderWorkerSet", "MPIJob", "RayJob", "Pod"] && owner.?controller.orValue(false))
{{- end -}}

{{/* CEL: it has any controller. */}}
{{- define "muster.hasController" -}}
{{ . }}.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
{{- end -}}

{{/* CEL: for an object on which they always count. */}}
{{- define "muster.never" -}}
false
{{- end -}}

{{/*
Takes the path of the metadata, and the name of the test for an object on which they do not count.
One that loses its owner is checked as if it were new, or a template could bring them in.
*/}}
{{- define "muster.controlVariables" -}}
{{- $new := printf "dyn(object).%s" (first .) }}
{{- $old := printf "dyn(oldObject).%s" (first .) -}}
- name: counted
  expression: 'request.operation == "UPDATE" && !{{ include (last .) "oldObject.metadata" }}'
# An administrator's hold counts on a job whose owner Muster does not find.
- name: wasHeld
  expression: >-
    {{ eq (last .) "muster.isPartOfAnother" }} && request.operation == "UPDATE" &&
    {{ $old }}.?annotations[?"muster.scheduler/hold"].orValue("") == "admin"
- name: said
  expression: 'variables.counted ? {{ $old }}.?annotations.orValue({}) : {}'
- name: says
  expression: 'variables.counted || !{{ include (last .) "object.metadata" }} ? {{ $new }}.?annotations.orValue({}) : {}'
- name: hold
  expression: '(variables.wasHeld ? {{ $new }}.?annotations.orValue({}) : variables.says)[?"muster.scheduler/hold"].orValue("")'
- name: holdBefore
  expression: 'variables.wasHeld ? "admin" : variables.said[?"muster.scheduler/hold"].orValue("")'
{{- range $name := list "user" "priority" }}
- name: {{ $name }}
  expression: variables.says[?"muster.scheduler/{{ $name }}"].orValue("")
- name: {{ $name }}Before
  expression: variables.said[?"muster.scheduler/{{ $name }}"].orValue("")
{{- end }}
# A CronJob's template has been checked, and its controller only copies that.
- name: isScheduledRun
  expression: >-
    request.operation == "CREATE" && request.resource.resource == "jobs" &&
    object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "CronJob") &&
    authorizer.group("batch").resource("cronjobs").subresource("status").namespace(request.namespace).check("update").allowed()
- name: isLower
  expression: >-
    variables.priority.matches("^-?[0-9]{1,9}$") && (variables.priorityBefore.matches("^-?[0-9]{1,10}$") ?
    int(variables.priority) < int(variables.priorityBefore) : int(variables.priority) < 0)
# The garbage collector, which takes owners off, may update anything.
- name: isAdmin
  expression: >-
    (variables.counted || request.operation == "CREATE") && ({{ include "muster.mayWriteRecords" . }})
- name: mayLiftHold
  expression: >-
    variables.isAdmin || variables.wasHeld && ({{ include "muster.mayWriteRecords" . }})
{{- end -}}

{{- define "muster.controlGuards" -}}
- expression: >-
    variables.hold == variables.holdBefore ||
    (variables.hold in ["", "user"] && variables.holdBefore in ["", "user", "time-limit"]) ||
    !variables.counted && !variables.wasHeld && request.operation == "UPDATE" || variables.isScheduledRun ||
    variables.mayLiftHold
  message: >-
    you may set the annotation muster.scheduler/hold to "user", and remove it if it says "user" or
    "time-limit"; any other change is for someone who may update Queues
- expression: >-
    variables.user == variables.userBefore ||
    (!variables.counted && variables.user == request.userInfo.username) || variables.isScheduledRun
  message: >-
    the annotation muster.scheduler/user says who created the job, and nobody may set, change or remove it;
    leave it out of a new job, and keep it in an edit
- expression: >-
    variables.priority == variables.priorityBefore || variables.isLower || variables.isScheduledRun || variables.isAdmin
  message: >-
    you may set the annotation muster.scheduler/priority to a whole number below 0, or below the one that it
    has; any other change is for someone who may update Queues
# Under another owner, they would no longer count.
- expression: >-
    (variables.holdBefore in ["", "user", "time-limit"] && variables.priorityBefore == "") ||
    !{{ include "muster.hasController" "object.metadata" }} ||
    object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences || variables.mayLiftHold
  message: only someone who may update Queues may change the owners of a job that has a priority or their hold
{{- end -}}

{{/* CEL: a new object with this metadata has one that needs checking. */}}
{{- define "muster.bringsControls" -}}
({{ . }}.?annotations[?"muster.scheduler/hold"].hasValue() || {{ . }}.?annotations[?"muster.scheduler/priority"].hasValue() || {{ . }}.?annotations[?"muster.scheduler/user"].orValue(request.userInfo.username) != request.userInfo.username)
{{- end -}}
