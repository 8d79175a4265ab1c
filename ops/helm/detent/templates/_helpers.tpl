{{- define "detent.name" -}}
{{- contains "detent" .Release.Name | ternary .Release.Name (printf "%s-detent" .Release.Name) | replace "." "-" -}}
{{- end }}

{{- define "detent.selector" -}}
app.kubernetes.io/name: detent
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "detent.labels" -}}
{{ include "detent.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "detent.scheme" -}}
{{ if .Values.tls.secretName }}https{{ else }}http{{ end }}
{{- end }}

{{- define "detent.secretKey" -}}
{ name: {{ quote .secretName }}, key: {{ quote .key }} }
{{- end }}

{{/* What the node's container and the first token's share. It ends inside `env`, so that each can add its own. */}}
{{- define "detent.container" -}}
image: {{ required "set image to the one that you built from the Dockerfile" .Values.image | quote }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
resources: {{ toJson .Values.resources }}
volumeMounts:
  {{- if .Values.database.filesSecretName }}
  - { name: database, mountPath: /etc/detent/database, readOnly: true }
  {{- end }}
  {{- if .Values.tls.secretName }}
  - { name: tls, mountPath: /etc/detent/tls, readOnly: true }
  {{- end }}
env:
  - name: DETENT_DATABASE
    valueFrom:
      secretKeyRef: {{ include "detent.secretKey" .Values.database }}
  {{- range .Values.env }}
  {{- if has .name (list "DETENT_DATABASE" "DETENT_HOST" "DETENT_PORT" "DETENT_TLS_CERT" "DETENT_TLS_KEY") }}
  {{- fail (printf "env: the chart sets %s; use database, host, port or tls" .name) }}
  {{- else if eq .name "DETENT_TLS_CLIENT_CA" }}
  {{- fail "env: the chart does not support mutual TLS, because Kubernetes' probes have no client certificate" }}
  {{- end }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
