apiVersion: v2
name: detent
description: A durable job scheduler that any service can call over gRPC
type: application
# ops/helm/build gives the packaged chart the project's version.
version: 0.0.0
# The disruption budget's unhealthyPodEvictionPolicy needs 1.27.
kubeVersion: ">=1.27.0-0"
