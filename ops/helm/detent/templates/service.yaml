apiVersion: v1
kind: Service
metadata:
  name: {{ include "detent.name" . }}
  labels: {{- include "detent.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "detent.selector" . | nindent 4 }}
  ports:
    - { name: api, port: {{ int .Values.port }}, targetPort: api }
