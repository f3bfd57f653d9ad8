# python make_model.py && evidence qualify plan.yaml --quick
name: vision

backend:
  endpoint: http://127.0.0.1:{port}
  start: "{python} server.py {port}"

candidate:
  endpoint: http://127.0.0.1:{port}
  start: "{python} server.py {port} --priority"

workloads:
  camera:
    http: {path: /frame, files: frame.bin}
    data: random
    period: 50ms
    deadline: 150ms
    max_age: 250ms
    at_most: {latency/p95: 100ms}
    protected: true
  indexing:
    http: {path: /batch, files: frame.bin}
    data: random
    neighbour: true

depends_on: [model.onnx, server.py]
measure: {max_slots: 2}

config:
  file: service.yaml
  outcome: qualification
  values:
    camera.p95_ms: solo/camera/p95
    camera.compute_p50_ms: solo/camera/compute/p50
    camera.transport_p50_ms: solo/camera/transport/p50
