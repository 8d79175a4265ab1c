{{- if .Values.monitoring.enabled }}
{{- $labels := merge (include "detent.labels" . | fromYaml) .Values.monitoring.labels }}
{{- $alerts := .Files.Get "files/alerts.yaml" | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "detent.name" . }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "detent.selector" . | nindent 6 }}
  endpoints:
    - port: api
      path: /metrics
      scheme: {{ include "detent.scheme" . }}
      # The alerts tell installations apart by `job`, and two Kubernetes namespaces may have Services of one name.
      relabelings:
        - { action: replace, targetLabel: job, replacement: {{ printf "%s/%s" .Release.Namespace (include "detent.name" .) | quote }} }
      {{- with .Values.monitoring.tlsConfig }}
      tlsConfig: {{ toJson . }}
      {{- end }}
      {{- if .Values.monitoring.token.secretName }}
      authorization:
        credentials: {{ include "detent.secretKey" .Values.monitoring.token }}
      {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "detent.name" . }}
  labels: {{ toJson $labels }}
spec:
  groups: {{- required "files/alerts.yaml must be a link to ops/alerts.yaml; use the packaged chart" $alerts.groups | toYaml | nindent 4 }}
{{- end }}
