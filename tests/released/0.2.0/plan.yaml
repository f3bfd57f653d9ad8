name: edge
backend:
  endpoint: in process
workloads:
  pose: {call: "client.py:infer", args: {ms: 2}, period: 20ms, deadline: 100ms, max_age: 150ms}
measure: {samples: 10, max_slots: 2, runs: 2, run_time: 400ms, max_load: 100%, max_drift: 100%}
config:
  file: qualified.yaml
  outcome: qualification
  values:
    slots: slots
    models.{workload}.p50_us: solo/{workload}/p50
report: report.html
