"""The model in training, which plays episodes side by side and reads each token only once."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from rose.errors import InputError
from rose.phrases import one_line, shorten
from rose.training.rollouts import Chat, Rollout, demonstrated
from rose.training.tasks import Task

_EPISODE_TOKENS = 40_000  # the protocol's limit
_SIDE_BY_SIDE = 12
_SLACK = 1.5  # the policy may write this many times what the longest demonstration does


class Policy:
    def __init__(self, name: str, trained: Sequence[Task]) -> None:
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(name)
            self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        except (OSError, ValueError) as error:
            problem = f"cannot be loaded: {shorten(one_line(' '.join(str(error).split())), 300).rstrip('.')}"
            raise InputError(problem, source=name, mend="Give --model a Hugging Face name or a folder.") from None
        if not self.tokenizer.chat_template:
            raise InputError("has no chat template", source=name, mend="Give --model an instruction-tuned model.")
        stops = self.model.generation_config.eos_token_id or []
        self.chat = Chat(self.tokenizer, [stops] if isinstance(stops, int) else stops)
        self.room = min(_EPISODE_TOKENS, getattr(self.model.config, "max_position_embeddings", _EPISODE_TOKENS))
        lengths = [[len(self.chat.encode(turn)) + 1 for turn in task.demonstration] for task in trained]
        self._turn_tokens, self._own_tokens = (int(_SLACK * max(map(most, lengths))) for most in (max, sum))
        self._on_gpu = torch.cuda.is_available()
        self.model.to("cuda" if self._on_gpu else "cpu")
        # Where the hardware lacks bfloat16, it is far slower than float32.
        features = torch.cpu.get_capabilities()
        is_native = any(features.get(each) for each in ("avx512_bf16", "amx_bf16"))
        self._bf16 = torch.cuda.is_bf16_supported(including_emulation=False) if self._on_gpu else is_native

    def trainer_settings(self, folder: str, seed: int) -> dict[str, Any]:
        """What both trainers are told. They keep no checkpoint and report to no service."""
        return {
            "output_dir": folder,
            "seed": seed,
            "use_cpu": not self._on_gpu,
            "bf16": self._bf16,
            "per_device_train_batch_size": 1,  # so that no time goes on padding
            "activation_checkpointing": False,
            "save_strategy": "no",
            "report_to": "none",
            "disable_tqdm": True,
        }

    def demonstration(self, task: Task) -> dict[str, list[int]]:
        """A supervised example, in which only the policy's tokens are learnt."""
        rollout = demonstrated(task, self.chat)
        labels = [token if is_own else -100 for token, is_own in zip(rollout.tokens, rollout.mask, strict=True)]
        return {
            "input_ids": (rollout.prompt + rollout.tokens)[: self.room],
            "labels": ([-100] * len(rollout.prompt) + labels)[: self.room],
        }

    def play(self, tasks: Sequence[Task], *, sample: bool) -> list[Rollout]:
        """An episode of each task. Tokens are drawn at temperature 1, as the loss assumes, or are the likeliest."""
        rollouts, was_training = [Rollout(task, self.chat) for task in tasks], self.model.training
        for task, rollout in zip(tasks, rollouts, strict=True):
            if len(rollout.prompt) >= self.room:
                raise InputError(f"question {task.case.question_id} is longer than the model's {self.room:,} tokens")
        self.model.eval()
        try:
            with torch.no_grad(), torch.autocast(self.model.device.type, torch.bfloat16, enabled=self._bf16):
                for start in range(0, len(rollouts), _SIDE_BY_SIDE):
                    self._play(rollouts[start : start + _SIDE_BY_SIDE], sample)
        finally:
            self.model.train(was_training)
        return rollouts

    def _play(self, rollouts: list[Rollout], sample: bool) -> None:
        reader = Reader(self.model, len(rollouts))
        while rollouts:
            unread = [(each.prompt + each.tokens)[read:] for each, read in zip(rollouts, reader.lengths, strict=True)]
            turns = self._turns(reader, unread, list(map(self._allowance, rollouts)), sample)
            for rollout, turn in zip(rollouts, turns, strict=True):
                rollout.take(turn, self.room)
            going = [row for row, each in enumerate(rollouts) if not each.done and self._allowance(each) > 0]
            reader.keep(going)
            rollouts = [rollouts[row] for row in going]

    def _allowance(self, rollout: Rollout) -> int:
        room = self.room - len(rollout.prompt) - len(rollout.tokens)
        return int(min(self._turn_tokens, self._own_tokens - sum(rollout.mask), room))

    def _turns(self, reader: "Reader", unread: list[list[int]], most: list[int], sample: bool) -> list[list[int]]:
        turns: list[list[int]] = [[] for _ in unread]
        while any(unread):
            logits = reader.read(unread)
            chosen = torch.multinomial(logits.softmax(-1), 1)[:, 0] if sample else logits.argmax(-1)
            for row, token in enumerate(chosen.tolist()):
                if unread[row]:
                    turns[row].append(token)
                    unread[row] = [] if token in self.chat.stops or len(turns[row]) >= most[row] else [token]
        return turns

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


class Reader:
    """Keeps the keys and values of a batch whose rows grow unevenly. Padding is masked, and takes no position."""

    def __init__(self, model: Any, rows: int) -> None:
        self._model, self._cache = model, DynamicCache()
        self._mask = torch.zeros((rows, 0), dtype=torch.long, device=model.device)

    @property
    def lengths(self) -> list[int]:
        return list(self._mask.sum(1).tolist())

    def read(self, rows: Sequence[Sequence[int]]) -> Any:
        """The logits of each row's next token. They mean nothing for a row that is given no tokens."""
        width = max(map(len, rows))
        padded = torch.tensor([[-1] * (width - len(row)) + list(row) for row in rows], device=self._mask.device)
        self._mask = torch.cat([self._mask, (padded >= 0).long()], dim=1)
        output = self._model(
            input_ids=padded.clamp(min=0),
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(1) - 1).clamp(min=0)[:, -width:],
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        return output.logits[:, -1].float()

    def keep(self, rows: list[int]) -> None:
        indexes = torch.tensor(rows, dtype=torch.long, device=self._mask.device)
        self._cache.batch_select_indices(indexes)
        self._mask = self._mask[indexes]
