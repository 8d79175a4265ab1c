version: v2
clean: true
inputs:
  - directory: ../../proto
plugins:
  - local: [go, -C, tools, tool, protoc-gen-go]
    out: gen
    opt: paths=source_relative
  - local: [go, -C, tools, tool, protoc-gen-go-grpc]
    out: gen
    opt: paths=source_relative
