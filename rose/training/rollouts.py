"""An episode as the tokens that the model read and wrote. What it sampled is never tokenized again."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from typing import Any

from rose.errors import InputError
from rose.rewards.turn_reading import Position
from rose.training.environment import Message
from rose.training.tasks import Task

_SAID = "\N{OBJECT REPLACEMENT CHARACTER}"  # stands for a turn, to find what a chat template puts after one


class Chat:
    """A tokenizer with its chat template. `stops` are the tokens that end a turn."""

    def __init__(self, tokenizer: Any, stops: Collection[int] = ()) -> None:
        self._tokenizer = tokenizer
        self.end: int = tokenizer.eos_token_id
        self.stops = {self.end, *stops}

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: Sequence[int]) -> str:
        said = [token for token in tokens if token not in self.stops]
        return str(self._tokenizer.decode(said, clean_up_tokenization_spaces=False))

    def prompt(self, messages: list[Message]) -> list[int]:
        return self.encode(self._render(messages))

    def after(self, last: int, observation: str) -> list[int]:
        """All that stands between a turn, which ended with the token `last`, and the next."""
        said = (("user", "?"), ("assistant", _SAID), ("user", observation))
        _, found, rest = self._render([{"role": role, "content": text} for role, text in said]).partition(_SAID)
        if not found:
            raise InputError("its chat template leaves out earlier turns", source="--model", mend="Choose another.")
        tokens = self.encode(rest)
        return tokens[1:] if tokens[0] == last else tokens

    def _render(self, messages: list[Message]) -> str:
        return str(self._tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True))


class Rollout:
    def __init__(self, task: Task, chat: Chat) -> None:
        self._chat, self._environment = chat, task.environment()
        self.prompt = chat.prompt(self._environment.reset(task.case))
        self.tokens: list[int] = []  # all that follows the prompt
        self.mask: list[int] = []  # 1 where the policy wrote the token
        self._turns: dict[int, range] = {}  # by its index in the transcript, where a turn's tokens stand

    @property
    def transcript(self) -> list[Message]:
        return self._environment.transcript

    @property
    def done(self) -> bool:
        return self._environment.done

    def take(self, turn: Sequence[int], room: float = float("inf")) -> None:
        """Plays a turn. The episode ends if the observation leaves no `room`, which counts the prompt's tokens too."""
        self._turns[len(self.transcript)] = range(len(self.tokens), len(self.tokens) + len(turn))
        observation = self._environment.step(self._chat.decode(turn))
        told = [] if observation is None else self._chat.after(turn[-1], observation)
        if len(self.prompt) + len(self.tokens) + len(turn) + len(told) >= room:
            told, self._environment.done = [], True
        self.tokens += [*turn, *told]
        self.mask += [1] * len(turn) + [0] * len(told)

    def tokens_through(self, proposal: Position | None) -> int:
        """How many tokens there are up to the proposal's last character. With no proposal there are none."""
        if proposal is None or proposal.message is None:
            return 0
        span, text = self._turns[proposal.message], self.transcript[proposal.message]["content"][: proposal.end]

        def holds_it(last: int) -> bool:
            return self._chat.decode(self.tokens[span.start : last + 1]).startswith(text)

        return span[bisect_left(span, True, key=holds_it)] + 1


def demonstrated(task: Task, chat: Chat) -> Rollout:
    """The task's demonstration, played so that its observations are the environment's own."""
    rollout = Rollout(task, chat)
    for turn in task.demonstration:
        rollout.take([*chat.encode(turn), chat.end])
    return rollout
