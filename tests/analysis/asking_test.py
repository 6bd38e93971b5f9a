"""`study` must lead each author to their own comparison, in few questions and never by a guess.

Each test logs runs as somebody might name them, and says which candidate and task each belongs to.
An author who knows that then answers the questions.
"""

import collections
import itertools
import json
import random

import numpy as np
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import study_support
from tests.study_support import START

SEEDS = (1, 2, 3)
product = itertools.product


class TestCase(study_support.TestCase):
    def setUp(self):
        super().setUp()
        self.meant = collections.defaultdict(set)

    def add(self, run, candidate, task=None, values=None, steps=None, **more):
        """Logs a run that counts, for a candidate on a task."""
        self.meant[task, candidate].add(run)
        self.log(run, values, steps, **more)

    def ask(self, *words):
        return json.loads(self.command(*words, "--json"))

    def is_as_meant(self, command, tag, mode):
        self.verdict = verdict = json.loads(self.command(*command, "--format", "json"))
        found = {
            frozenset(frozenset(each["runs"]) for each in own["candidates"])
            for own in verdict["tasks"].values() or [verdict]
        }
        by_task = collections.defaultdict(set)
        for (task, _), runs in self.meant.items():
            by_task[task].add(frozenset(runs))
        everyone = {c["name"] for own in verdict["tasks"].values() for c in own["candidates"]}
        return (
            found == set(map(frozenset, by_task.values()))
            and (not everyone or len(everyone) == len({name for _, name in self.meant}))
            and command[2] == tag
            and f"--{mode}" in command
        )

    def assertReached(self, questions, tag="loss", mode="min"):
        """Checks that just so many answers, and no fewer, lead to the comparison that was meant."""
        screen = self.command("study", self.logdir).split("\n\n")[:-1]
        self.assertLessEqual(len("\n\n".join(screen).splitlines()), 50)
        commands, seen = [["study", self.logdir]], []
        for count in range(4):
            states = [self.ask(*words) for words in commands]
            seen.append([state["command"] or state["question"] for state in states])
            for state in states:
                if state["command"] and self.is_as_meant(state["command"], tag, mode):
                    self.assertEqual(count, questions, seen)
                    self.flags = " ".join(state["command"][2:])
                    return
            asked = [state["question"]["options"] for state in states if state["question"]]
            for options in asked:
                self.assertLessEqual(len(options), 6)
                self.assertTrue(any(each["text"].startswith("None") for each in options), options)
            commands = [option["args"] for options in asked for option in options]
        self.fail(json.dumps(seen[:2], indent=1))

    def first_question(self):
        return self.ask("study", self.logdir)["question"]


class EvidenceTest(TestCase):
    """Here the logs say it all."""

    def test_labelled_seeds_first_and_a_counter_of_reruns(self):
        for seed, method in product((42, 43, 44), ("SAC", "TD3")):
            self.add(f"seed_{seed}_Pendulum/{method}/{method}_1", method, tag="rollout/ep_rew_mean")
        self.log("seed_42_Pendulum/SAC/SAC_2", [1, 2], tag="rollout/ep_rew_mean")
        self.assertReached(0, "rollout/ep_rew_mean", "max")

    def test_each_name_ends_in_its_own_time(self):
        for number, (method, seed) in enumerate(product(("dqn", "double_dqn"), SEEDS)):
            self.add(f"{method}_ll_seed{seed}_LunarLander-v2_04-07-2020_21-4{number}-06", method)
        self.assertReached(0)

    def test_gym_ids_in_names_of_unequal_shapes(self):
        grid = product(("plain", "with_bonus"), ("Maze-v0", "Swim-v2"))
        for number, (method, env) in enumerate(grid):
            self.add(f"{method}_{env}_2024-03-0{number + 1}_10-00-00", method, env)
        self.assertReached(0)

    def test_versions_of_models_are_no_tasks(self):
        for model, seed in product(("MobileNet-v2", "Inception-v3"), SEEDS):
            self.add(f"{model}/seed={seed}", model)
        self.assertReached(0)

    def test_atari_beside_other_environments(self):
        for env, method, seed in product(("ALE/Pong-v5", "Hopper-v4"), "ab", SEEDS):
            self.add(f"{method}_{env}_seed{seed}", method, env)
        self.assertReached(0)

    def test_a_random_id_after_the_seed(self):
        ids = iter(["3kx9a1bz", "p0q8w7ee", "zzqqmmqx", "1a2b3c4d"])
        for method, seed in product(("base", "ours"), (1, 2)):
            self.add(f"{method}_seed{seed}_{next(ids)}", method)
        self.assertReached(0)

    def test_pytorchs_default_folders_from_several_hosts(self):
        for number, (model, seed) in enumerate(product(("resnet", "vgg"), SEEDS)):
            self.add(f"Mar1{number}_10-22-00_gpu0{1 + number % 2}_{model}_seed{seed}", model)
        self.assertReached(0)

    def test_settings_that_name_the_seed_and_the_task(self):
        grid = product(("CartPole-v1", "Acrobot-v1"), (0.9, 0.95), SEEDS)
        for number, (env, gae, seed) in enumerate(grid):
            hparams = {"env_id": env, "gae": gae, "seed": seed}
            self.add(f"{env}__ppo__{seed}__{START + 1000 * number}", gae, env, hparams=hparams)
        self.assertReached(0)

    def test_settings_and_seed_only_in_side_files(self):
        for number, (rate, seed) in enumerate(product(("0.1", "1e-5"), SEEDS)):
            run = f"lightning_logs/version_{number}"
            self.add(run, rate, tag="val_loss", train_loss=self.curve())
            self.save(f"{run}/hparams.yaml", f"lr: {rate}\nseed: {seed}")
        self.assertReached(0, "val_loss")
        self.assertEqual(self.flags, "val_loss --min --over seed")

    @parameterized.parameters(
        "args: !!python/object:argparse.Namespace\n  lr: {}\n  seed: {}\n",
        "config: !!python/object:__main__.Config\n  lr: {}\n  seed: {}\n",
        "lr: {}\nbase_seed: {}\nseed: ${{base_seed}}\n",
    )
    def test_seeds_within_objects_and_references(self, form):
        for number, (rate, seed) in enumerate(product((0.1, 0.2), SEEDS)):
            self.add(f"version_{number}", rate)
            self.save(f"version_{number}/hparams.yaml", form.format(rate, seed))
        self.assertReached(0)

    def test_hydra_sweeps(self):
        for number, (model, seed) in enumerate(product(("mlp", "cnn"), SEEDS)):
            run = f"multirun/2024-05-01/12-00-00/{number}"
            self.add(f"{run}/tensorboard/version_0", model, tag="val/acc")
            text = f"model: {{name: {model}}}\nseed: {seed}\nout: /home/a/{run}\n"
            self.save(f"{run}/.hydra/config.yaml", text)
        self.assertReached(0, "val/acc", "max")

    def test_a_resumed_version_is_joined(self):
        for number, (rate, seed) in enumerate(product((0.1, 0.2), (0, 1))):
            log = self.add if number else lambda run, _, **more: self.log(run, **more)
            values = self.curve(length=10 if number else 6)
            log(f"version_{number}", rate, values=values, hparams={"lr": rate, "seed": seed})
        hparams = {"lr": 0.1, "seed": 0}
        self.add("version_4", 0.1, None, self.curve(length=5), range(5, 10), hparams=hparams)
        self.assertReached(0)

    def test_a_counter_beside_a_seed_may_count_resumed_parts(self):
        for name, seed in product("ab", SEEDS):
            if (name, seed) != ("b", 3):
                self.add(f"{name}_seed{seed}/version_0", name)
        self.log("b_seed3/version_0")
        self.add("b_seed3/version_1", "b", steps=range(8, 18))
        self.assertReached(0)
        self.assertIn("--reruns join", self.flags)

    @parameterized.parameters("resnet", "resnet_")
    def test_models_that_only_the_folders_tell_apart(self, word):
        for number, (model, version) in enumerate(product((18, 50), range(3))):
            self.add(f"{word}{model}/version_{version}", model, hparams={"seed": number})
        self.assertReached(0)

    def test_names_that_are_random_words(self):
        names = iter(["calm-owl", "red-fox", "wild-sea", "old-oak"])
        for rate, seed in product((0.1, 0.2), (0, 1)):
            self.add(next(names), rate, hparams={"lr": rate, "seed": seed})
        self.assertReached(0)

    @parameterized.parameters(("train", "validation"), ("train_summaries", "eval_summaries"))
    def test_splits(self, train, held_out):
        for rate in (0.1, 0.2, 0.3):
            self.meant[None, rate].add(f"lr_{rate}")
            for split in (train, held_out):
                self.log(f"lr_{rate}/{split}", accuracy=self.curve())
        self.assertReached(0, "accuracy", "max")
        self.assertEndsWith(self.flags, f"--split {held_out}")

    def test_aborted_attempts(self):
        for attempt in range(1, 5):
            self.log(f"ablations/base/seed_0/tb/PPO_{attempt}", self.curve(length=attempt // 3))
        self.add("ablations/base/seed_0/tb/PPO_5", "base")
        for name, seed in (("base", 1), ("base", 2), *product(["no_clip"], range(3))):
            self.add(f"ablations/{name}/seed_{seed}/tb/PPO_1", name)
        self.assertReached(0)

    @parameterized.parameters(True, False)
    def test_ray_tune(self, is_in_name):
        tag = "ray/tune/episode_reward_mean"
        for number, (rate, seed) in enumerate(product((0.001, 0.01), SEEDS)):
            spelled = f"lr={rate:.4f}" + f",seed={seed}" * is_in_name
            trial = f"PPO_CartPole-v1_b048f_0000{number}_{number}_{spelled}"
            run = f"PPO_2024-11-14_02-03-47/{trial}_2024-11-14_02-03-4{number}"
            self.add(run, rate, tag=tag, **{"ray/tune/episode_reward_max": self.curve()})
            settings = {"lr": rate, "seed": seed, "env": "CartPole-v1"}
            self.save(f"{run}/params.json", json.dumps(settings))
        self.assertReached(0, tag, "max")

    def test_executions_of_a_tuner(self):
        for trial, execution in product(range(3), range(2)):
            run = f"{trial:04}/execution{execution}"
            self.meant[None, trial].add(run)
            self.log(run, [], hparams={"units": 32 << trial})
            for split in ("train", "validation"):
                self.log(f"{run}/{split}", tag="epoch_loss")
        self.assertReached(0, "epoch_loss")

    def test_rounds(self):
        for number, name in product((1, 2), ("dnn", "linear")):
            steps = range(10 * number, 10 * number + 10)
            self.add(f"round={number}/{name}", name, number, steps=steps)
        self.assertReached(0)

    def test_a_task_that_is_in_the_tag_too(self):
        for env, method, seed in product(("ant", "half_cheetah"), ("a", "b_big"), SEEDS):
            self.add(f"{method}_on_{env}_seed_{seed}", method, env, tag=f"reward_{env}")
        self.assertReached(0, "reward_{task}", "max")

    def test_counters_that_only_clutter_the_names(self):
        for (method, number), seed in product((("A2C", 9), ("DQN", 4), ("PPO", 2)), SEEDS):
            self.add(f"{method}_number_{number}_seed_{seed}", method)
        self.assertReached(0)
        self.assertCountEqual(
            [each["name"] for each in self.verdict["candidates"]], ["A2C", "DQN", "PPO"]
        )

    @parameterized.parameters("{}_{}", "{}_bs{}", "{}/width_{}")
    def test_a_number_of_the_grid_is_no_seed(self, form):
        for method, width in product(("mlp", "cnn"), (16, 32, 64)):
            self.add(form.format(method, width), (method, width))
        self.assertReached(int("/" in form))

    def test_depths_beside_a_seed_are_no_attempts(self):
        for seed, depth in product(SEEDS, (18, 50)):
            self.add(f"seed_{seed}/resnet_{depth}", depth)
        self.assertReached(0)

    def test_a_counter_marks_candidates_where_settings_differ(self):
        for seed, version in product(SEEDS, (0, 1)):
            self.add(f"seed_{seed}/version_{version}", version, hparams={"lr": version + 0.5})
        self.assertReached(0)

    def test_files_that_are_stages_of_one_run(self):
        for name, stage in product("ab", range(8)):
            self.add(name, name, steps=range(10 * stage, 10 * stage + 10))
        self.assertReached(0)
        self.assertIsNone(self.verdict["winner"])

    def test_folders_named_only_by_a_time(self):
        for number in range(15):
            run = f"2020-04-13T20-{number + 10}-12Z"
            self.add(f"{run}/logs", number)
            self.save(f"{run}/tfruns.d/flags.json", json.dumps({"units": 8 + number}))
        self.assertReached(0)
        self.assertIn("units", self.verdict["candidates"][0]["settings"])

    def test_tries_with_their_own_settings(self):
        for number, name in enumerate(("base", "try", "try2", "cfg2")):
            self.add(name, name)
            self.save(f"{name}/configuration.yaml", f"depth: {number}")
        self.assertReached(0)

    def test_ultralytics(self):
        tag = "metrics/mAP50(B)"
        for name, model in (("train", "n"), ("train-2", "s"), ("train-3", "m")):
            self.add(f"detect/{name}", model, tag=tag, **{"train/box_loss": self.curve()})
            text = f"model: yolov8{model}.pt\nseed: 0\nname: {name}\nsave_dir: runs/detect/{name}"
            self.save(f"detect/{name}/args.yaml", text)
        self.assertReached(0, tag, "max")

    def test_folds_within_models(self):
        for model, fold in product(("unet", "attention_unet"), range(5)):
            self.add(f"{model}/fold_{fold}", model, tag="val/dice", lr=self.curve())
        self.assertReached(0, "val/dice", "max")

    def test_one_screen_however_irregular_and_large(self):
        for number in range(300):
            hparams = {f"setting_{key}": f"{'long' * 30}{number // 2}" for key in range(30)}
            self.add(
                f"{'deep/' * 9}{'name' * 40}{number}",
                number // 2,
                values=self.curve(length=1 + number % 9),
                hparams=hparams | {"seed": number % 2},
            )
        self.assertReached(0)
        screen = self.command("study", self.logdir)
        self.assertLessEqual(max(map(len, screen.splitlines()[:-1])), 100)


class QuestionsTest(TestCase):
    """Here only the author can tell."""

    @parameterized.parameters(
        "{}_{}", "{}/{}", "{}-S{}", "{}/run{}", "{}_run_{}", "{}/trial-{}", "{1}/{0}", "{}.r{}"
    )
    def test_numbers_without_a_label(self, form):
        for method, seed in product(("ppo", "ppo_clip_high"), SEEDS):
            self.add(form.format(method, seed), method)
        self.assertReached(1)
        self.assertStartsWith(self.first_question()["options"][0]["text"], "Yes")

    def test_such_numbers_may_be_candidates(self):
        for method, version in product(("mlp", "cnn"), SEEDS):
            self.add(f"{method}_{version}", (method, version))
        self.assertReached(1)

    def test_seeds_and_tasks_without_labels(self):
        for method, (task, end), seed in product(("fox", "owl"), (("MZ", 1), ("SW", 4)), range(5)):
            self.add(f"{method}-{task}_S{seed}", method, task, steps=np.arange(10) * end * 11_111)
        self.assertReached(2)

    def test_a_bare_seed_between_a_task_and_a_time(self):
        grid = product(("CartPole-v1", "Acrobot-v1"), (0.9, 0.95), SEEDS)
        for number, (env, gae, seed) in enumerate(grid):
            self.add(f"{env}__ppo__{seed}__{gae}__{START + 1000 * number}", gae, env)
        self.assertReached(1)

    def test_long_seeds(self):
        for offset, method in enumerate(("ac", "dqn")):
            for seed in SEEDS:
                number = 12523832068533519525 + 7919 * (seed + 3 * offset)
                self.add(f"{method}_3x3_{number}", method)
        self.assertReached(1)

    @parameterized.parameters(("part_1", "part_2"), ("old labels", "detect"))
    def test_top_folders(self, *folders):
        for folder, method in product(folders, ("adam", "sgd")):
            self.add(f"{folder}/{method}", method, folder)
        self.assertReached(1)

    def test_top_folders_that_are_rivals(self):
        for model, method in product(("cnn", "mlp"), ("adam", "sgd")):
            self.add(f"{model}/{method}", (model, method))
        self.assertReached(1)

    def test_tasks_that_start_from_other_values(self):
        tasks = (("mnist", 1), ("fashion_mnist", 3), ("cifar", 9))
        for (task, level), method, seed in product(tasks, ("sgd", "adam_w"), SEEDS):
            self.add(f"{method}_{task}_seed{seed}", method, task, self.curve(level))
        self.assertReached(1)

    def test_tasks_before_a_time_and_a_host(self):
        grid = product((("pong", 1), ("breakout", 5)), ("dqn", "rainbow", "c51"))
        for number, ((task, level), method) in enumerate(grid):
            run = f"Mar1{number}_10-0{number}-33_gpu-box-{task}-{method}"
            self.add(run, method, task, self.curve(level), tag="reward")
        self.assertReached(1, "reward", "max")

    def test_the_rounds_of_an_ensemble_search(self):
        for number, layers in product((0, 1), (1, 2)):
            run = f"ensemble/t{number}_{layers}_layer_dnn_grow"
            self.meant[number, layers].add(run)
            for folder in (run, f"{run}/eval"):
                self.log(folder, steps=range(10 * number, 10 * number + 10))
        self.assertReached(1)

    def test_names_that_differ_only_in_time(self):
        for number, method in enumerate("aabb"):
            self.add(f"Mar0{number + 1}_10-00-0{number}_host_{method}", method)
        self.assertReached(1)

    def test_times_as_folders(self):
        for number, method in enumerate("aaabbb"):
            self.add(f"{method}/2024010{number + 1}-120000", method)
        self.assertReached(1)

    def test_seeds_as_files_of_one_folder(self):
        for method, _ in product("ab", range(5)):
            self.log(method)
        question = self.first_question()
        self.assertIn("cover the same steps", question["text"])
        command = self.ask(*question["options"][0]["args"])["command"]
        self.assertEqual([row["n"] for row in json.loads(self.command(*command, "--json"))], [5, 5])

    def test_trials_with_equal_settings(self):
        for number in range(129):
            self.add(f"trial_{number:03}", "all", hparams={"units": 64})
        self.assertReached(1)

    def test_a_device_that_changes_along_with_the_seed(self):
        for gpu, (name, seed) in enumerate(product("ab", SEEDS)):
            self.add(f"version_{gpu}", name, hparams={"model": name, "seed": seed, "gpu": gpu})
        self.assertReached(1)

    def test_well_known_data_sets_whose_curves_start_alike(self):
        for method, data, seed in product(("gcn", "gat"), ("cora", "pubmed"), SEEDS):
            self.add(f"{method}_{data}_seed{seed}", method, data)
        self.assertReached(1)

    def test_a_seed_in_the_middle(self):
        for seed, rate in product(SEEDS, (0.1, 0.2)):
            self.add(f"gcn_{seed}_drop_{rate}", rate)
        self.assertReached(1)

    def test_tasks_and_methods_of_several_words(self):
        tasks = ("cheetah_run", "walker_walk", "cartpole_swingup_sparse")
        for task, method, seed in product(tasks, ("sac", "td3_bc"), SEEDS):
            self.add(f"{task}_{method}_s{seed}", method, task)
        self.assertReached(2)

    def test_workers(self):
        for actor in range(32):
            self.log(f"net-seed1-actor{actor}")
        self.assertIn("may be workers", self.first_question()["text"])

    @parameterized.parameters("min", "max")
    def test_no_direction_is_assumed(self, mode):
        for name in "ab":
            self.add(name, name, tag="msle")
        self.assertReached(1, "msle", mode)

    def test_equally_likely_scalars(self):
        for name in "ab":
            self.add(name, name, tag="val/f1", **{"val/auc": self.curve(), "lr": self.curve()})
        self.assertReached(1, "val/f1", "max")

    def test_a_scalar_that_is_far_down_the_list(self):
        for name in "ab":
            self.add(name, name, tag="zeta", **{f"val/{t}": self.curve() for t in ("f1", "auc")})
        self.assertReached(1, "zeta", "min")

    @parameterized.parameters(range(12))
    def test_any_order_and_any_separators(self, number):
        choose = random.Random(number)
        order = choose.sample(["method", "task", "seed"], 3)
        gaps, label = choose.choices(["_", "-", "/", "__"], k=2), choose.choice(["seed", "s", ""])
        tasks = (("wiki", 1), ("news_wire", 6))
        grid = product(("gru", "lstm", "bi_lstm"), tasks, (0, 1, 2))
        for count, (method, (task, level), seed) in enumerate(grid):
            parts = {"method": method, "task": task, "seed": f"{label}{seed}"}
            run = "".join(parts[key] + gap for key, gap in zip(order, [*gaps, ""], strict=True))
            run += f"_2023-07-{10 + count}_09-15-00" * (number % 2)
            self.add(run, method, task, self.curve(level))
        self.assertReached(1 + (label != "seed"))


class ScalarsTest(TestCase):
    def suggested(self):
        return " ".join(self.ask("study", self.logdir)["command"][2:])

    def test_a_score_that_is_the_same_in_every_run(self):
        for name in "ab":
            self.log(name, accuracy=np.ones(10))
        self.assertEqual(self.suggested(), "loss --min")

    def test_the_plain_one_of_two_accuracies(self):
        for name in "ab":
            self.log(name, tag="accuracy", top_5_accuracy=self.curve())
        self.assertEqual(self.suggested(), "accuracy --max")

    @parameterized.parameters(("val/mIoU", "lr"), ("val/acc1", "val/acc5"), ("Prec@1", "Prec@5"))
    def test_scores_as_papers_spell_them(self, tag, other):
        for name in "ab":
            self.log(name, tag=tag, **{other: self.curve()})
        self.assertEqual(self.suggested(), f"{tag} --max")

    def test_validation_comes_before_test(self):
        for name in "ab":
            self.log(name, tag="test_acc", val_acc=self.curve(), train_acc=self.curve())
        self.assertEqual(self.suggested(), "val_acc --max")

    def test_flags_that_were_given_stay(self):
        for method, seed in product("abc", SEEDS):
            self.log(f"{method}-{seed}")
        flags = ["--names", "{m}-{s}", "--over", "s", "--exclude", "c*", "--best"]
        self.assertContainsSubset(flags, self.ask("study", self.logdir, *flags)["command"])

    def test_logs_without_scalars(self):
        self.log("a", [], hparams={"x": 1})
        self.command("study", self.logdir, status=2)
        self.assertIn("No run has a scalar", self.errors.getvalue())
        self.assertIn("No run has a scalar", str(ss.Study(self.logdir)))

    def test_python_gets_the_same_questions(self):
        for method, seed in product("ab", SEEDS):
            self.log(f"{method}_{seed}")
        printed = []
        lines = str(ss.Study(self.logdir)).splitlines()
        first = next(line for line in lines if line.startswith("  print("))
        eval(first.strip(), {"ss": ss, "print": lambda study: printed.append(str(study))})
        verdict = eval(printed[0].splitlines()[-1], {"ss": ss})
        self.assertEqual([len(each.values) for each in verdict.candidates], [3, 3])


if __name__ == "__main__":
    absltest.main()
