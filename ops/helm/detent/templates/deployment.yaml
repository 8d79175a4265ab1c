{{- $scheme := include "detent.scheme" . | upper -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "detent.name" . }}
  labels: {{- include "detent.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  # A rollout that is migrating has not failed.
  progressDeadlineSeconds: {{ add .Values.startupSeconds 600 }}
  strategy:
    type: {{ .Values.strategy }}
    {{- if eq .Values.strategy "RollingUpdate" }}
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
    {{- end }}
  selector:
    matchLabels: {{- include "detent.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "detent.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      # A Service named detent would otherwise put DETENT_PORT=tcp://… in the pod.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # After the delay, a node waits up to 10 s for calls in flight, and then hands its work over in the database.
      terminationGracePeriodSeconds: {{ add .Values.stopDelaySeconds 30 }}
      securityContext:
        runAsNonRoot: true
        # The image names its user, and runAsNonRoot can check only a number.
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "detent.selector" . | nindent 14 }}
      {{- if .Values.firstToken.secretName }}
      initContainers:
        - name: first-token
          args: [token, init]
          {{- include "detent.container" . | nindent 10 }}
            - name: DETENT_FIRST_TOKEN
              valueFrom:
                secretKeyRef: {{ include "detent.secretKey" .Values.firstToken }}
      {{- end }}
      containers:
        - name: detent
          args: [serve]
          {{- include "detent.container" . | nindent 10 }}
            - { name: DETENT_HOST, value: {{ quote .Values.host }} }
            - { name: DETENT_PORT, value: {{ int .Values.port | quote }} }
            {{- if .Values.tls.secretName }}
            - { name: DETENT_TLS_CERT, value: /etc/detent/tls/tls.crt }
            - { name: DETENT_TLS_KEY, value: /etc/detent/tls/tls.key }
            {{- end }}
          ports:
            - { name: api, containerPort: {{ int .Values.port }} }
          # The other probes begin only when this one has passed.
          startupProbe:
            httpGet: { path: /healthz, port: api, scheme: {{ $scheme }} }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: {{ div (add1 .Values.startupSeconds) 2 }}
          # /healthz passes while the database is away, which a restart would not mend.
          livenessProbe:
            httpGet: { path: /healthz, port: api, scheme: {{ $scheme }} }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: { path: /readyz, port: api, scheme: {{ $scheme }} }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          lifecycle:
            preStop:
              exec:
                command: [sleep, {{ int .Values.stopDelaySeconds | quote }}]
      volumes:
        {{- with .Values.database.filesSecretName }}
        - { name: database, secret: { secretName: {{ quote . }} } }
        {{- end }}
        {{- with .Values.tls.secretName }}
        - { name: tls, secret: { secretName: {{ quote . }} } }
        {{- end }}
