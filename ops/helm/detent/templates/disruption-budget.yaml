apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "detent.name" . }}
  labels: {{- include "detent.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # While the database is away no pod is ready, which would otherwise block every drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "detent.selector" . | nindent 6 }}
