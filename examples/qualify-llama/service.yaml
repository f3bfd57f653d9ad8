model: model.gguf
