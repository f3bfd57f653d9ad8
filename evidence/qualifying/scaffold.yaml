# A plan for `evidence qualify`. Paths are relative to this file.
# For completion in an editor: evidence qualify --schema > plan.schema.json
name: my-service

backend:
  endpoint: http://127.0.0.1:8000
  # start: "{python} server.py --port 8000"  # started and stopped for you
  # processes: [my-server]                   # or, if it runs already: its load is not foreign

# A scheduler, proxy or setting that is said to help.
# candidate:
#   endpoint: http://127.0.0.1:{port}
#   start: my-proxy --listen {port} --to {backend}

workloads:
  detect:
    call: client.py:request  # request(endpoint, **args), through the client that production uses
    args: {model: detect}
    # command: curl -sf {endpoint}/detect
    # The contract is your promise, and cannot be measured. Write times such as 33ms.
    period:
    deadline:
    max_age:

# Where results go in your own config.
# config:
#   file: service.yaml
#   values:
#     models.{workload}.p99_us: solo/{workload}/p99
#     slots: slots
#     interference.{victim}.{cotenant}.added_us: interference/{victim}/{cotenant}/added

report: report.html
