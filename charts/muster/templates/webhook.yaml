{{- define "muster.webhookCall" -}}
admissionReviewVersions: [v1]
sideEffects: None
# A pod that misses the gate is still held to its quota. It only waits at a higher cost.
failurePolicy: Ignore
timeoutSeconds: {{ int .Values.webhook.timeoutSeconds }}
# An operator's webhook may set the scheduler or the group after this one has run.
reinvocationPolicy: IfNeeded
clientConfig:
  {{- with .Values.webhook.url }}
  url: {{ quote . }}
  {{- else }}
  service: {namespace: {{ .Release.Namespace | quote }}, name: {{ include "muster.name" . }}, path: /mutate}
  {{- end }}
  {{- with include "muster.caBundle" . }}
  caBundle: {{ . }}
  {{- end }}
{{- end -}}
{{- if .Values.webhook.enabled }}
{{- $name := include "muster.name" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels: {{- include "muster.labels" . | nindent 4 }}
  annotations:
    # Otherwise AKS edits the namespace selectors, and Helm's next upgrade conflicts with that.
    admissions.enforcer/disabled: "true"
    {{- if eq .Values.tls.source "cert-manager" }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}-server
    {{- end }}
webhooks:
  - name: gate.muster.scheduler
    {{- include "muster.webhookCall" . | nindent 4 }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
      # Muster denies an in-place resize that would take a queue past its limit.
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/resize]
        operations: [UPDATE]
    namespaceSelector:
      matchExpressions:
        - {{ include "muster.otherNamespaces" . | indent 10 | trim }}
    matchConditions:
      - name: served-scheduler
        expression: 'object.spec.schedulerName in {{ include "muster.schedulerNames" . }}'
  - name: jobs.muster.scheduler
    {{- include "muster.webhookCall" . | nindent 4 }}
    rules:
      {{- include "muster.jobRules" "CREATE" | trim | nindent 6 }}
      - {apiGroups: [batch], apiVersions: [v1], resources: [cronjobs], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        - {{ include "muster.otherNamespaces" . | indent 10 | trim }}
    matchConditions:
      - name: not-part-of-another-job
        expression: '!{{ include "muster.isPartOfAnother" "object.metadata" }}'
  # Puts a job's user back when kubectl replace drops it.
  - name: user.muster.scheduler
    {{- include "muster.webhookCall" . | nindent 4 }}
    rules:
      {{- range $kinds := list "muster.batchKinds" "muster.serviceKinds" }}
      {{- range $group, $resources := include $kinds $ | fromYaml }}
      - {apiGroups: [{{ $group }}], apiVersions: ["*"], resources: [{{ join ", " $resources }}], operations: [UPDATE]}
      {{- end }}
      {{- end }}
      - {apiGroups: [batch], apiVersions: [v1], resources: [cronjobs], operations: [UPDATE]}
    namespaceSelector:
      matchExpressions:
        - {{ include "muster.otherNamespaces" . | indent 10 | trim }}
    matchConditions:
      - name: user-dropped
        expression: >-
          [oldObject, object].map(each, dyn(each).spec.?jobTemplate.orValue(dyn(each)).?metadata.?annotations[?"muster.scheduler/user"].hasValue())
          == [true, false]
  {{- if .Values.admissionPolicy.enabled }}
  # Sets schedulerName on the pods that the admission policy would refuse for want of one.
  - name: scheduler-name.muster.scheduler
    {{- include "muster.webhookCall" . | nindent 4 }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
    namespaceSelector:
      matchExpressions:
        - key: muster.scheduler/queue
          operator: Exists
        - {{ include "muster.otherNamespaces" . | indent 10 | trim }}
    matchConditions:
      - name: default-scheduler
        expression: 'object.spec.schedulerName == "default-scheduler"'
  {{- end }}
{{- end }}
