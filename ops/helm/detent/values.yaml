# Required. The image that you built from the Dockerfile, such as registry.example.com/detent:TAG.
image: ""
imagePullSecrets: []

replicas: 2

# Use Recreate for a release whose migration is breaking: its nodes wait until every older one has stopped.
strategy: RollingUpdate

# The chart holds no secret. These name keys of Secrets that you make.
database:
  # mysql://USER:PASSWORD@HOST/SCHEMA
  secretName: detent
  key: database-url
  # A Secret to mount at /etc/detent/database, for the URL's ssl-ca, ssl-cert and ssl-key.
  filesSecretName: ""

# The admin token that is stored if the database has never had one. Set secretName to "" if it has.
firstToken:
  secretName: detent
  key: first-token

# A kubernetes.io/tls Secret. With it, the port speaks only TLS.
tls:
  secretName: ""

# Use "::" where pods have only IPv6 addresses.
host: 0.0.0.0
port: 7420

service:
  type: ClusterIP
  annotations: {}

# How long a new pod may take to listen. A node answers no probe while it migrates the tables.
startupSeconds: 86400

# How long a pod goes on serving after it is told to stop, while it is taken out of the Service.
stopDelaySeconds: 5

# More variables, such as DETENT_HISTORY_RETENTION, in the form of a container's `env`.
env: []

resources:
  requests: { cpu: 250m, memory: 384Mi }

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# A ServiceMonitor, and a PrometheusRule with the alerts. Both need the Prometheus Operator.
monitoring:
  enabled: false
  # The labels by which your Prometheus selects them.
  labels: {}
  # A token that may read, which adds the series by namespace and handler.
  token:
    secretName: ""
    key: token
  # The endpoint's tlsConfig, when tls.secretName is set.
  tlsConfig: {}
