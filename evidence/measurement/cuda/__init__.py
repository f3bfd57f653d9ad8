"""Timing on a GPU with CUDA events. It needs torch, and nvidia-ml-py to watch the GPU's clock."""
