{{- $name := include "muster.name" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  selector:
    matchLabels: {{- include "muster.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "muster.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        # kube-scheduler reads its configuration and its CA once, so a change replaces the pods.
        checksum/scheduler: {{ print (include "muster.schedulerConfig" .) (include "muster.caBundle" .) | sha256sum | quote }}
        kubectl.kubernetes.io/default-container: muster
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: {{ .Values.priorityClassName | default $name | quote }}
      {{- include "muster.podSettings" . | nindent 6 }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "muster.selector" . | nindent 20 }}
        {{- end }}
      containers:
        - name: muster
          image: {{ include "muster.image" . | quote }}
          imagePullPolicy: {{ .Values.muster.image.pullPolicy }}
          command: [muster]
          args:
            - serve
            - --listen=:8443
            - --tls-cert=/etc/muster/server-tls/tls.crt
            - --tls-key=/etc/muster/server-tls/tls.key
            - --client-ca=/etc/muster/server-tls/ca.crt
            - {{ printf "--verb-client=%s" .Values.tls.schedulerCommonName | quote }}
            - --follow-lease={{ .Release.Namespace }}/{{ $name }}
            - --hostname=$(POD_NAME)
            {{- if (.Values.views).enabled }}
            - --views
            {{- end }}
            {{- range include "muster.schedulerNames" . | fromJsonArray }}
            - --scheduler-name={{ . }}
            {{- end }}
            {{- with .Values.muster }}
            {{- range .podGroupApis }}
            - --pod-group-api={{ . }}
            {{- end }}
            - --placement={{ .placement }}
            - --shortlist={{ int .shortlist }}
            {{- with .exclusiveTypes }}
            - --exclusive-types={{ join "," . }}
            {{- end }}
            - --exclusive-min-fill={{ .exclusiveMinFill }}
            - --group-timeout={{ include "muster.groupTimeout" $ }}
            - --starvation-after={{ .starvationAfter }}
            {{- with .memberTimeout }}
            - --member-timeout={{ . }}
            {{- end }}
            {{- if not (has (toString .brokenGangTimeout) (list "" "<nil>")) }}
            - --broken-gang-timeout={{ .brokenGangTimeout | default "off" }}
            {{- end }}
            {{- if hasKey . "maxWait" }}
            - --max-wait={{ .maxWait | default "off" }}
            {{- end }}
            - --usage-half-life={{ .usageHalfLife | default "off" }}
            {{- with .topologyLevels }}
            - --topology-levels={{ join "," . }}
            {{- end }}
            {{- range .accelerators }}
            - {{ printf "--accelerator=%s" . | quote }}
            {{- end }}
            {{- with .modelLabel }}
            - --model-label={{ . }}
            {{- end }}
            {{- range $class, $resource := .deviceClasses }}
            - {{ printf "--device-class=%s=%s" $class $resource | quote }}
            {{- end }}
            - --evictions={{ include "muster.evictions" $ }}
            - --api-qps={{ int .apiQps }}
            - --log-level={{ .logLevel }}
            - --log-format={{ .logFormat }}
            {{- range .extraArgs }}
            - {{ quote . }}
            {{- end }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: https, containerPort: 8443}
          livenessProbe:
            httpGet: {scheme: HTTPS, port: 8443, path: /healthz}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: 8443, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if (.Values.views).enabled }}
          # The API server goes on calling a pod for a moment after it starts to terminate.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          resources: {{- toYaml .Values.muster.resources | nindent 12 }}
          {{- include "muster.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: server-tls, mountPath: /etc/muster/server-tls, readOnly: true}
        - name: kube-scheduler
          image: {{ include "muster.schedulerImage" . | quote }}
          imagePullPolicy: {{ .Values.scheduler.image.pullPolicy }}
          command: [kube-scheduler]
          args:
            - --config=/etc/muster/scheduler/config.yaml
            - --bind-address=0.0.0.0
            - --secure-port=10259
            # The lookup would need a role in kube-system. Tokens still work without it.
            - --authentication-skip-lookup
            {{- range .Values.scheduler.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: scheduler, containerPort: 10259}
          # This asks Muster: a scheduler whose Muster stays down must give up the Lease.
          livenessProbe:
            httpGet: {scheme: HTTPS, port: 8443, path: /healthz}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: 10259, path: /healthz}
            timeoutSeconds: 5
          resources: {{- toYaml .Values.scheduler.resources | nindent 12 }}
          {{- include "muster.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: scheduler, mountPath: /etc/muster/scheduler, readOnly: true}
            - {name: scheduler-tls, mountPath: /etc/muster/scheduler-tls, readOnly: true}
      volumes:
        - name: scheduler
          configMap: {name: {{ $name }}-scheduler}
        {{- range list "server" "scheduler" }}
        - name: {{ . }}-tls
          secret: {secretName: {{ include "muster.secret" (list $ .) | quote }}, defaultMode: 288} # 0440
        {{- end }}
