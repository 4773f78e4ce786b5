{{/* The kinds of job that Muster suspends, by API group. */}}
{{- define "muster.batchKinds" -}}
batch: [jobs]
jobset.x-k8s.io: [jobsets]
kubeflow.org: [pytorchjobs, mpijobs]
ray.io: [rayclusters, rayjobs]
sparkoperator.k8s.io: [sparkapplications]
trainer.kubeflow.org: [trainjobs]
{{- end -}}

{{/* The kinds that it only reads. */}}
{{- define "muster.serviceKinds" -}}
apps: [deployments, statefulsets]
leaderworkerset.x-k8s.io: [leaderworkersets]
{{- end -}}

{{/* RBAC rules. Takes a list of kinds, as above, and the verbs. */}}
{{- define "muster.jobAccess" -}}
{{- range $group, $resources := include (first .) . | fromYaml }}
- apiGroups: [{{ $group }}]
  resources: [{{ join ", " $resources }}]
  verbs: [{{ last $ }}]
{{- end }}
{{- end -}}

{{/* Admission rules for every kind of job. Takes the operations. */}}
{{- define "muster.jobRules" -}}
{{- range $kinds := list "muster.batchKinds" "muster.serviceKinds" }}
{{- range $group, $resources := include $kinds $ | fromYaml }}
- apiGroups: [{{ $group }}]
  apiVersions: ["*"]
  {{- /* A write to the status of a built-in kind can change its annotations. */}}
  resources: [{{ join ", " $resources }}{{ if and (contains "UPDATE" $) (has $group (list "apps" "batch")) }}, {{ join "/status, " $resources }}/status{{ end }}]
  operations: [{{ $ }}]
{{- end }}
{{- end }}
{{- end -}}

{{/* CEL: the caller is an administrator of queues. */}}
{{- define "muster.mayUpdateQueues" -}}
authorizer.group("muster.scheduler").resource("queues").check("update").allowed()
{{- end -}}

{{/* CEL: the caller is that, or Muster. */}}
{{- define "muster.mayWriteRecords" -}}
authorizer.group("muster.scheduler").resource("queues").subresource("status").check("patch").allowed() || {{ include "muster.mayUpdateQueues" . }}
{{- end -}}

{{/* Has a policy deny, in every namespace. Takes the chart's context and the policy's name. */}}
{{- define "muster.policyBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ last . }}
  labels: {{- include "muster.labels" (first .) | nindent 4 }}
spec:
  policyName: {{ last . }}
  validationActions: [Deny]
{{- end -}}

{{/*
The annotations that the next leader believes. One that a new object brings gains it nothing: it names
another UID, or is judged afresh. Anyone may remove one, since tools that replace a whole object do.
*/}}
{{- define "muster.records" -}}
["muster.scheduler/memory", "muster.scheduler/started-in", "muster.scheduler/suspended-by-muster", "muster.scheduler/untracked"]
{{- end -}}

{{/* CEL: an update writes one of them. */}}
{{- define "muster.writesRecord" -}}
{{ include "muster.records" . }}.exists(key, object.metadata.?annotations[?key].hasValue() && object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
{{- end -}}

{{/* A validation that guards them. */}}
{{- define "muster.recordGuard" -}}
- expression: >-
    request.operation == "CREATE" || !{{ include "muster.writesRecord" . }} ||
    {{ include "muster.mayWriteRecords" . }}
  message: only Muster, or someone who may update Queues, may write the annotations {{ include "muster.records" . | fromJsonArray | join ", " }}
{{- end -}}
