"""Writes model.gguf, a Llama with random weights, so that the plan runs without a download.

    pip install gguf && python make_model.py [LAYERS]

What it says is nonsense. Its words are all plain text, so each token comes in a chunk of its own.
"""

import string
import sys

import gguf
import numpy as np

WIDTH, HIDDEN, HEADS = 256, 768, 4
LAYERS = int(sys.argv[1]) if sys.argv[1:] else 4
SPECIAL = ["<unk>", "<s>", "</s>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
WORDS = [space + letter for space in ("", "▁") for letter in string.ascii_letters] + ["▁"]
TOKENS = SPECIAL + BYTES + WORDS

kind = gguf.TokenType
writer = gguf.GGUFWriter("model.gguf", "llama")
writer.add_context_length(2048)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(HIDDEN)
writer.add_block_count(LAYERS)
writer.add_head_count(HEADS)
writer.add_head_count_kv(HEADS)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_tokenizer_model("llama")
writer.add_token_list(TOKENS)
writer.add_token_scores([0.0] * len(TOKENS))
writer.add_token_types(
    [kind.UNKNOWN, kind.CONTROL, kind.CONTROL]
    + [kind.BYTE] * len(BYTES)
    + [kind.NORMAL] * len(WORDS)
)
writer.add_chat_template("{% for message in messages %}{{ message.content }} {% endfor %}")

random = np.random.default_rng(0)


def weights(*shape):
    return random.normal(scale=0.05, size=shape).astype(np.float32)


output = 20 * weights(len(TOKENS), WIDTH)
output[: -len(WORDS)] = 0  # so that some word always scores far above a byte or the end
writer.add_tensor("token_embd.weight", weights(len(TOKENS), WIDTH))
writer.add_tensor("output_norm.weight", np.ones(WIDTH, np.float32))
writer.add_tensor("output.weight", output)
for layer in range(LAYERS):
    for name in ("attn_norm", "ffn_norm"):
        writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(WIDTH, np.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output"):
        writer.add_tensor(f"blk.{layer}.{name}.weight", weights(WIDTH, WIDTH))
    for name in ("ffn_gate", "ffn_up"):
        writer.add_tensor(f"blk.{layer}.{name}.weight", weights(HIDDEN, WIDTH))
    writer.add_tensor(f"blk.{layer}.ffn_down.weight", weights(WIDTH, HIDDEN))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
