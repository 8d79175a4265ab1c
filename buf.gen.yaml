version: v2
clean: true
plugins:
  - local: protoc-gen-es
    out: gen
    opt: [target=ts, import_extension=ts, erasable_syntax=true, json_types=true]
inputs:
  - directory: proto
  - directory: node_modules/grpc-health-check/proto
  - directory: node_modules/@grpc/reflection/build/proto/grpc
  - directory: node_modules/google-proto-files/google/rpc
    paths: [node_modules/google-proto-files/google/rpc/error_details.proto]
