# Needs llama-server on PATH, and a model.gguf: your own, or the tiny one of make_model.py.
#   evidence qualify plan.yaml --quick
name: llm

backend:
  endpoint: http://127.0.0.1:{port}
  start: llama-server -m model.gguf --port {port} --threads 1 --ctx-size 1024 --parallel 1

candidates:
  two-slots:
    endpoint: http://127.0.0.1:{port}
    start: llama-server -m model.gguf --port {port} --threads 1 --ctx-size 1024 --parallel 2
    replaces_backend: true

workloads:
  chat:
    openai:
      model: model
      prompts: ["Say hello.", "Name three rivers.", "Why is the sky blue?"]
      max_tokens: 16
      temperature: 0
    data: short prompts
    period: 200ms
    deadline: 400ms
    max_age: 800ms
    at_most: {first_token/p95: 200ms}
    at_least: {tokens_per_second/p5: 20}

load: [50%, 100%, 400%]
depends_on: [model.gguf, llama-server]
measure: {max_slots: 2}

config:
  file: service.yaml
  outcome: qualification
  values:
    slots: slots
    first_token_p95_ms: solo/chat/first_token/p95
    highest_load_percent: load/highest
