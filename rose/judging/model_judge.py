"""A model judge: a model, its prompts and a version of the cascade, which together decide every verdict."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from rose.digests import digest
from rose.errors import InputError
from rose.glossary import Glossary
from rose.judging.briefs import Briefs
from rose.judging.cascade import CASCADES, Asker, newest_version
from rose.judging.offline import OfflineJudge
from rose.judging.stance import Stance
from rose.judging.verdict import Verdict
from rose.phrases import encodable
from rose.providers.exchange import Model

_RULE_CHARACTERS = 2000  # in all, since every request pays for them


@dataclass(frozen=True, slots=True)
class Prompts:
    prover: str
    refuter: str
    response: str = ""
    refusal: str = ""
    house_rules: str = ""  # a list that every stage is given

    @classmethod
    def bundled(cls, cascade: int | None = None) -> Self:
        """The prompts that a new judge gets."""
        texts = CASCADES[cascade or newest_version()].prompts.iterdir()
        return cls(**{t.name[:-4]: t.read_text("utf-8").strip() for t in texts if t.name.endswith(".txt")})

    def with_rules(self, rules: Sequence[str]) -> Self:
        lines = [" ".join(rule.split()) for rule in rules]
        if not all(lines):
            raise InputError("must be a sentence", source="--house-rule")
        if (size := sum(map(len, lines))) > _RULE_CHARACTERS:
            problem = f"the rules have {size:,} characters, and the limit is {_RULE_CHARACTERS:,}"
            raise InputError(problem, source="--house-rule", mend="Put longer definitions in a --glossary.")
        return replace(self, house_rules="\n".join(f"- {encodable(line)}" for line in dict.fromkeys(lines)))

    def texts(self) -> dict[str, str]:
        """Those that the judge has. The others are left out so that older judges keep their fingerprints."""
        return {name: text for name, text in asdict(self).items() if text or name in ("prover", "refuter")}


@dataclass(frozen=True, slots=True)
class ModelJudge:
    name: str
    model: Model
    prompts: Prompts
    cascade: int = field(default_factory=newest_version)
    # The address and the price change no verdict, so they are not in the fingerprint.
    base_url: str | None = None
    price: tuple[float, float] | None = None

    @property
    def fingerprint(self) -> str:
        return digest(self.model, self.prompts.texts(), self.cascade)

    @property
    def reads_words(self) -> bool:
        return CASCADES[self.cascade].reads_words

    def brief(self, stance: Stance, *, values: bool, glossary: Glossary | None) -> Briefs:
        """Writes what the model is told about a case. Without `values`, no stored row is shown."""
        return CASCADES[self.cascade].brief(stance, values=values, glossary=glossary)

    async def decide(self, briefs: Briefs, asker: Asker, repeat: int = 0) -> Verdict:
        """Asks the model for a verdict. Raises `Unanswered` if a reply is not available."""
        return await CASCADES[self.cascade].decide(briefs, self, asker, repeat)


Judge = ModelJudge | OfflineJudge
