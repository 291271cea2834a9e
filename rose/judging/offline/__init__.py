"""The judge that needs no model."""

from rose.judging.offline.judge import OfflineJudge

__all__ = ["OfflineJudge"]
