# A plan for `evidence qualify`. Paths are relative to this file.
# For completion in an editor: evidence qualify --schema > plan.schema.json
name: my-service

backend:
  endpoint: http://127.0.0.1:8000
  # start: "{python} server.py --port 8000"  # started and stopped for you
  # processes: [my-server]                   # or, if it runs already: its load is not foreign

# A scheduler, proxy or setting that is said to help. For several: candidates: {NAME: ...}
# candidate:
#   endpoint: http://127.0.0.1:{port}
#   start: my-proxy --listen {port} --to {backend}

workloads:
  detect:
    http:
      path: /detect
      # files: [frames/*.jpg]
      # headers: {Authorization: "Bearer ${TOKEN}"}  # from the environment, and never recorded
      # expect: {json: {label: cat}}  # or contains: TEXT; any other answer is a failure
    # Or one of these:
    # openai: {model: my-model, prompts: [Say hello.], max_tokens: 32}
    # call: client.py:request  # request(endpoint, **args), for gRPC and all else
    # data: real  # what the inputs are; it is shown with the results
    # The contract is your promise, and cannot be measured. Write times such as 33ms.
    period:
    deadline:
    max_age:

# load: [50%, 100%, 200%]   # how far can it be loaded?
# depends_on: [model.onnx]  # once one of these changes, load_config refuses the config

# Where results go in your own config.
# config:
#   file: service.yaml
#   values:
#     models.{workload}.p99_us: solo/{workload}/p99
#     slots: slots
#     interference.{victim}.{cotenant}.added_us: interference/{victim}/{cotenant}/added

report: report.html
