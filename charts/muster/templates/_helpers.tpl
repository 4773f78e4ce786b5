{{/* Short enough for the longest suffix to stay within 63 characters. */}}
{{- define "muster.name" -}}
{{- $name := ternary .Release.Name (printf "%s-muster" .Release.Name) (contains "muster" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{- define "muster.selector" -}}
app.kubernetes.io/name: muster
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: scheduler
{{- end -}}

{{- define "muster.labels" -}}
app.kubernetes.io/name: muster
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{- define "muster.host" -}}
{{ include "muster.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{/* A JSON array, which is also a CEL list. */}}
{{- define "muster.schedulerNames" -}}
{{- prepend .Values.extraSchedulerNames .Values.schedulerName | uniq | toJson -}}
{{- end -}}

{{- define "muster.image" -}}
{{- $tag := .Values.muster.image.tag | default .Chart.AppVersion -}}
{{- /* A values file gives a tag of digits as a float, which would print with an exponent. */ -}}
{{ .Values.muster.image.repository }}:{{ ternary (int64 $tag) $tag (kindIs "float64" $tag) }}
{{- end -}}

{{- define "muster.schedulerImage" -}}
{{- /* Argo CD gives a version with no patch number, such as 1.31. */ -}}
{{- $version := semver .Capabilities.KubeVersion.Version -}}
{{ .Values.scheduler.image.repository }}:{{ .Values.scheduler.image.tag | default (printf "v%d.%d.%d" $version.Major $version.Minor $version.Patch) }}
{{- end -}}

{{/* YAML reads an unquoted on or off as a boolean. */}}
{{- define "muster.evictions" -}}
{{- $mode := .Values.muster.evictions -}}
{{- if kindIs "bool" $mode }}{{ ternary "on" "off" $mode }}{{ else }}{{ $mode }}{{ end -}}
{{- end -}}

{{/* Keeps admission away from the cluster's own pods, and from Muster's. */}}
{{- define "muster.otherNamespaces" -}}
key: kubernetes.io/metadata.name
operator: NotIn
values: {{ list "kube-system" .Release.Namespace | uniq | toJson }}
{{- end -}}

{{- define "muster.podSettings" -}}
securityContext:
  runAsNonRoot: true
  {{- if not (or .Values.platformAssignsUser (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "muster.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{/* muster.groupTimeout, if the binary would take it. Moving a date is Helm's way to parse a duration. */}}
{{- define "muster.groupTimeout" -}}
{{- $text := .Values.muster.groupTimeout -}}
{{- $start := now -}}
{{- $microseconds := ((dateModify $text $start).Sub $start).Microseconds -}}
{{- if or (lt $microseconds 1000) (gt $microseconds 300000000) -}}
{{- fail (printf "muster.groupTimeout is %s, and must be from 1ms to 5m" $text) -}}
{{- end -}}
{{- $text -}}
{{- end -}}
