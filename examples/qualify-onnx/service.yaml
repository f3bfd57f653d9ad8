model: model.onnx
