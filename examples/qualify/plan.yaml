# evidence qualify plan.yaml --quick
name: edge

backend:
  endpoint: http://127.0.0.1:{port}
  start: "{python} server.py {port}"

candidate:
  endpoint: http://127.0.0.1:{port}
  start: "{python} proxy.py {port} {backend}"

workloads:
  pose: {http: {path: /pose}, data: random, period: 33ms, deadline: 100ms, max_age: 150ms}
  detect: {http: {path: /detect}, data: random, period: 50ms, deadline: 150ms, max_age: 250ms}
  depth: {http: {path: /depth}, data: random, period: 100ms, deadline: 300ms, max_age: 400ms}

depends_on: [server.py]

measure: {max_slots: 2}

config:
  file: service.yaml
  outcome: qualification
  values:
    slots: slots
    models.{workload}.slots: slots/{workload}
    models.{workload}.p50_us: solo/{workload}/p50
    models.{workload}.p95_us: solo/{workload}/p95
    models.{workload}.deadline_ms: contract/{workload}/deadline
    interference.{victim}.{cotenant}.added_us: interference/{victim}/{cotenant}/added
    interference.{victim}.{cotenant}.run: pair/{victim}/{cotenant}

report: report.html
