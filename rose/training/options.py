"""What a user may choose about training. Nothing slow may be imported here."""

from dataclasses import dataclass

from rose.errors import InputError


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingOptions:
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    warm_up: int = 80  # demonstrations, one a step
    steps: int = 40  # of GRPO, one group each
    rollouts: int = 4  # in a group
    held_out: int = 24
    seed: int = 0
    warm_up_rate: float = 3e-4
    learning_rate: float = 1e-5
    judge: str = "offline"
    max_cost: float | None = None

    def __post_init__(self) -> None:
        for name, least in (("warm_up", 0), ("steps", 0), ("rollouts", 2), ("held_out", 1), ("seed", 0)):
            if not least <= (value := getattr(self, name)) < 2**32:
                raise InputError(f"must be from {least} to {2**32 - 1:,}, not {value}", source=_flag(name))
        for name in ("warm_up_rate", "learning_rate"):
            if not 0 < (value := getattr(self, name)) < 1:
                raise InputError(f"must be between 0 and 1, not {value}", source=_flag(name))


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
