"""Inside TRL's real trainer, with the default model's tokenizer and a tiny network of its kind."""

import pytest

from rose.rewards import Rewarder, UnscoredError
from rose.training.options import TrainingOptions
from rose.training.rollouts import Rollout
from support.scenes import record

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        import torch
        from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

        torch.set_num_threads(1)
        torch.manual_seed(0)
        folder, tokenizer = tmp_path_factory.mktemp("tiny"), AutoTokenizer.from_pretrained(TrainingOptions().model)
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
        config = LlamaConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **sizes)
        LlamaForCausalLM(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        yield str(folder)


@pytest.fixture
def policy(tiny, task):
    from rose.training.learning.policy import Policy

    return Policy(tiny, [task])


@pytest.fixture
def scripted(policy, task, group, monkeypatch):
    """The policy plays the worked group."""
    rollouts = [Rollout(task, policy.chat) for _ in group]
    for rollout, turns in zip(rollouts, group, strict=True):
        for turn in turns:
            rollout.take([*policy.chat.encode(turn), policy.chat.end])
    monkeypatch.setattr(policy, "play", lambda *_, **__: rollouts)
    return rollouts


def test_the_loss_gets_each_tokens_advantage_and_no_observation(policy, scripted, task, group, rewarder, monkeypatch):
    from trl import GRPOTrainer

    from rose.training.learning.grpo import run_grpo

    received, gradients = [], []
    loss, log_probabilities = GRPOTrainer._compute_loss, GRPOTrainer._get_per_token_logps_and_entropies

    def watched_loss(self, model, inputs):
        received.append(inputs)
        return loss(self, model, inputs)

    def watched_log_probabilities(self, *arguments, **named):
        found = log_probabilities(self, *arguments, **named)
        found[0].register_hook(gradients.append)
        return found

    monkeypatch.setattr(GRPOTrainer, "_compute_loss", watched_loss)
    monkeypatch.setattr(GRPOTrainer, "_get_per_token_logps_and_entropies", watched_log_probabilities)
    weights = policy.model.lm_head.weight.detach().clone()
    (step,) = run_grpo(policy, [task], rewarder, TrainingOptions(steps=1), print)
    assert step.has_signal and step.reward.passed == 2 and not weights.equal(policy.model.lm_head.weight)

    # Up to the proposal's end and after it, as test_advantages.py works them out.
    worked = [(1.220, 0.845), (0.720, 0.845), (-0.703, -0.578), (None, -1.112)]
    decode, own_tokens, rows = policy.tokenizer.decode, sum(sum(each.mask) for each in scripted), []
    for inputs, gradient in zip(received, gradients, strict=True):
        (tokens,), (advantages,) = inputs["completion_ids"].tolist(), inputs["advantages"].tolist()
        (mask,) = (inputs["completion_mask"] * inputs["tool_mask"]).tolist()
        rows.append(row := [each.tokens for each in scripted].index(tokens))
        assert decode([t for t, kept in zip(tokens, mask, strict=True) if kept]) == "<|im_end|>".join([*group[row], ""])
        early, late = worked[row]
        is_early = [
            early and not decode(tokens[:n]).partition('"tables"')[2].count("</schema>") for n in range(len(mask))
        ]
        expected = [kept * (early if before else late) for kept, before in zip(mask, is_early, strict=True)]
        assert advantages == pytest.approx(expected, abs=0.001)
        assert (-own_tokens * gradient[0]).tolist() == pytest.approx(expected, abs=0.001)
    assert sorted(rows) == [0, 1, 2, 3]


def test_a_group_with_no_verdict_stops_the_training(policy, scripted, task, garden):
    from rose.training.learning.grpo import run_grpo

    garden.execute("ALTER TABLE plant RENAME name TO title")  # so that the gold no longer runs
    scripted[0].transcript[-1]["content"] = "<answer>SELECT title FROM plant</answer>"
    weights = policy.model.lm_head.weight.detach().clone()
    with Rewarder(garden.databases, judge="offline") as rewarder, pytest.raises(UnscoredError):
        run_grpo(policy, [task], rewarder, TrainingOptions(steps=1), print)
    assert weights.equal(policy.model.lm_head.weight)


def test_rows_that_grow_unevenly_are_read_as_if_each_were_alone(policy):
    import torch

    from rose.training.learning.policy import Reader

    reader = Reader(policy.model, 3)
    reader.read([[5, 6, 7], [4], [8]])
    reader.read([[9], [4], []])
    reader.keep([0, 2])
    for logits, whole in zip(reader.read([[10], [11, 12]]), ([5, 6, 7, 9, 10], [8, 11, 12]), strict=True):
        assert torch.allclose(logits, policy.model(torch.tensor([whole])).logits[0, -1], atol=1e-5)


def test_an_episodes_tokens_are_what_the_chat_template_makes_of_its_messages(policy, task):
    environment = task.environment()
    prompt = environment.reset(task.case)
    for turn in task.demonstration:
        environment.step(turn)
    example, tokenizer = policy.demonstration(task), policy.tokenizer
    whole = tokenizer.apply_chat_template(prompt + environment.transcript, tokenize=False)
    assert tokenizer.decode(example["input_ids"]) == whole.rstrip()
    learnt = tokenizer.decode([token for token in example["labels"] if token >= 0])
    assert learnt == "<|im_end|>".join([*task.demonstration, ""])


def test_the_command_trains_measures_and_saves(cli, garden, tiny, tmp_path):
    from transformers import AutoModelForCausalLM

    records = [record(None, f"SELECT name FROM plant WHERE height > {n}", f"Taller than {n}?", n) for n in range(5)]
    command = ["train", garden.write(records), "--databases", garden.databases, "--steps", 2, "--rollouts", 2]
    run = cli(*command, "--model", tiny, "--warm-up", 10, "--out", tmp_path / "model", "--json")
    assert run.code == 0, run.err
    report = run.json
    assert (report["trained_questions"], len(report["held_out_questions"])) == (4, 1)
    assert [report[stage]["rollouts"] for stage in ("before", "after_warm_up", "after_grpo")] == [1, 1, 1]
    assert [step["reward"]["rollouts"] for step in report["steps"]] == [2, 2]
    assert not {step["question_id"] for step in report["steps"]} & {*report["held_out_questions"]}
    before, after = (AutoModelForCausalLM.from_pretrained(each).lm_head.weight for each in (tiny, tmp_path / "model"))
    assert not before.equal(after)
    again = cli(*command, "--model", tmp_path / "model", "--warm-up", 0, "--steps", 0, "--out", tmp_path / "again")
    assert again.code == 0 and "after GRPO" in again.out
    refused = cli(*command, "--model", garden.databases, "--out", tmp_path / "none")
    assert refused.code == 2 and "cannot be loaded" in refused.err


@pytest.mark.parametrize("as_messages", [False, True])
def test_rewarder_trl_is_a_reward_function_of_the_plain_trainer(
    policy, task, rewarder, tmp_path, monkeypatch, as_messages
):
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    question = task.case.question
    prompt = [{"role": "user", "content": question}] if as_messages else question
    config = GRPOConfig(
        **policy.trainer_settings(str(tmp_path), 0), max_steps=1, num_generations=3, gradient_accumulation_steps=3
    )
    trainer = GRPOTrainer(
        model=policy.model,
        processing_class=policy.tokenizer,
        args=config,
        train_dataset=Dataset.from_list([{"prompt": prompt, "db_id": "garden", "gold_sql": task.gold}]),
        reward_funcs=rewarder.trl,
    )
    # A network with random weights writes no SQL, so its completions are scripted.
    said = [f"<answer>SELECT {what} FROM plant</answer>" for what in ("name", "sum(height)", "colour")]
    completions = [[*policy.chat.encode(text), policy.chat.end] for text in said]
    monkeypatch.setattr(trainer, "_generate_single_turn", lambda *_: (completions, None, None))
    trainer.train()
    assert list(trainer._logs["rewards"]["trl"]) == pytest.approx([1, 0.2, 0])
