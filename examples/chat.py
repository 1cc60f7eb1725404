#!/usr/bin/env python3
"""Chat with a small language model: pip install ".[chat]" && python examples/chat.py ["A question"]

The first start downloads the model and converts it to ONNX. Without a question it reads them from the terminal.
"""

import argparse
import sys
import time
from collections.abc import Iterator

import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

import weft_inference as weft
from llama_to_onnx import KINDS, Checkpoint, cache_folder, converted

PROMPT_PIECE = 128  # Tokens a run. More would need more memory and gain nothing.


class Reader:
    """The network, with the keys and values of the tokens that it has read."""

    def __init__(self, checkpoint: Checkpoint, kind: str, threads: int | None, context: int) -> None:
        self.model = weft.Model(converted(checkpoint, kind), threads=threads, cache=cache_folder() / "packed")
        self.caches = checkpoint.empty_caches(context)
        # Each cache is an input and an output at once, so Weft writes only the new rows.
        self.into = {output: self.caches[name] for name, output in checkpoint.cache_names().items()}
        self.tokens: list[int] = []

    def read(self, tokens: list[int]) -> np.ndarray:
        """Returns the logits of the token that follows."""
        for start in range(0, len(tokens), PROMPT_PIECE):
            piece = tokens[start : start + PROMPT_PIECE]
            mask = np.ones((1, len(self.tokens) + len(piece)), np.int64)
            inputs = {"input_ids": np.array([piece], np.int64), "attention_mask": mask, **self.caches}
            logits = self.model.run(inputs, into=self.into)["logits"]
            self.tokens += piece
        return logits.ravel()

    def rewind_to(self, tokens: list[int]) -> list[int]:
        """Keeps what this text shares with the one before, and returns the rest, which is at least one token."""
        shared = 0
        while shared < min(len(self.tokens), len(tokens) - 1) and self.tokens[shared] == tokens[shared]:
            shared += 1
        del self.tokens[shared:]
        return tokens[shared:]


class Chat:
    def __init__(self, args: argparse.Namespace) -> None:
        checkpoint = Checkpoint(args.model)
        self.tokenizer = Tokenizer.from_file(checkpoint.folder / "tokenizer.json").compile()
        self.settings = checkpoint.read_json("tokenizer_config.json")
        template_file = checkpoint.folder / "chat_template.jinja"
        template = template_file.read_text("utf-8") if template_file.exists() else self.settings.get("chat_template")
        if not template:
            raise ValueError(f"{args.model} has no chat template; choose an instruction-tuned model")
        self.template = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True).from_string(template)
        self.end_tokens = set(np.ravel(checkpoint.config["eos_token_id"]))
        self.context = min(args.context, checkpoint.config["max_position_embeddings"])
        self.longest_answer, self.temperature = args.tokens, args.temperature
        self.random = np.random.default_rng(args.seed)
        self.messages: list[dict[str, str]] = []
        self.reader = Reader(checkpoint, args.weights, args.threads, self.context)
        self.reader.read([0])  # Packs the weights, which would count against the first prompt's speed.

    def prompt(self) -> list[int]:
        """The conversation as tokens. Its oldest turns are dropped until half the context is left for the answer."""
        while True:
            special = {name: self.settings.get(name) or "" for name in ("bos_token", "eos_token")}
            text = self.template.render(messages=self.messages, add_generation_prompt=True, **special)
            tokens = list(self.tokenizer.encode(text, add_special_tokens=False).ids)
            if len(tokens) + min(self.longest_answer, self.context // 2) <= self.context:
                return tokens
            if len(self.messages) == 1:
                raise ValueError(f"the question has {len(tokens)} tokens, too many for --context {self.context}")
            del self.messages[:2]

    def generate(self, logits: np.ndarray) -> Iterator[int]:
        for _ in range(min(self.longest_answer, self.context - len(self.reader.tokens))):
            if self.temperature > 0:
                logits = logits / self.temperature + self.random.gumbel(size=len(logits))
            token = int(logits.argmax())
            if token in self.end_tokens:
                return
            yield token
            logits = self.reader.read([token])

    def answer(self, question: str) -> None:
        self.messages.append({"role": "user", "content": question})
        unread = self.reader.rewind_to(self.prompt())
        start = time.perf_counter()
        logits = self.reader.read(unread)
        prompt_end = time.perf_counter()
        stream, tokens = self.tokenizer.decode_stream(skip_special_tokens=True), []
        for token in self.generate(logits):
            tokens.append(token)
            print(stream.step(token) or "", end="", flush=True)
        end = time.perf_counter()
        self.messages.append({"role": "assistant", "content": self.tokenizer.decode(tokens)})
        print(flush=True)
        reading = f"read {len(unread)} tokens at {len(unread) / (prompt_end - start):.0f} a second"
        print(f"[{reading}, wrote {len(tokens)} at {len(tokens) / (end - prompt_end):.0f}]", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("question", nargs="?")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a Llama on the hub, or a folder"
    )
    parser.add_argument("--weights", choices=KINDS, default="q8", help="q4 is faster and less accurate (default q8)")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--context", type=int, default=2048, help="the tokens that it remembers (default 2048)")
    parser.add_argument("--tokens", type=int, default=256, help="the longest answer (default 256)")
    parser.add_argument("--temperature", type=float, default=0, help="0, the default, always takes the likeliest token")
    parser.add_argument("--seed", type=int)
    args = parser.parse_args()
    try:
        print(f"Loading {args.model}", file=sys.stderr)
        chat = Chat(args)
        if args.question:
            chat.answer(args.question)
        while not args.question:
            if question := input("> ").strip():
                chat.answer(question)
    except (EOFError, KeyboardInterrupt):
        print()
    except (OSError, ValueError) as problem:
        sys.exit(f"chat.py: {problem}")


if __name__ == "__main__":
    main()
