"""The last line of `study` must give each author's own candidates and repeats."""

import collections
import itertools
import json
import shlex

import numpy as np
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import study_support
from tests.study_support import START

SEEDS = (1, 2, 3)


class GuessingTest(study_support.TestCase):
    def paste(self, *flags):
        """Returns the repeats of each candidate, by task if there are tasks."""
        self.screen = self.command("study", self.logdir, *flags)
        self.assertLessEqual(len(self.screen.splitlines()), 50)
        program, *words = shlex.split(self.screen.splitlines()[-1])
        self.assertEqual((program, words[0]), ("scoped-summary", "rank"))
        self.last_line, self.text = " ".join(words[2:]), " ".join(self.screen.split())
        rows, tasks = json.loads(self.command(*words, "--json")), collections.defaultdict(dict)
        for row in rows:
            tasks[row.get("task")][row["run"]] = row.get("n", 1)
        if not flags:
            verdict = eval(str(ss.Study(self.logdir)).splitlines()[-1], {"ss": ss})
            self.assertEqual({c.name: len(c.values) for c in verdict.candidates}, tasks[None])
        return {t: own for t, own in tasks.items() if t} or tasks[None]

    def test_a_seed_first_and_a_counter_of_reruns(self):
        for seed, method in itertools.product((42, 43, 44), ("SAC", "TD3")):
            self.log(f"seed_{seed}_Pendulum/{method}/{method}_1", tag="rollout/ep_rew_mean")
        self.log("seed_42_Pendulum/SAC/SAC_2", [1, 2], tag="rollout/ep_rew_mean")
        self.assertEqual(self.paste(), {"Pendulum/SAC/SAC": 3, "Pendulum/TD3/TD3": 3})
        self.assertRegex(self.last_line, "^rollout/ep_rew_mean --max.*--reruns longest")
        self.assertEmpty(self.errors.getvalue())

    def test_tasks_with_no_marker_are_another_reading(self):
        for seed, env, method in itertools.product(SEEDS, ("Pendulum", "Hopper"), ("SAC", "TD3")):
            self.log(f"seed_{seed}_{env}/{method}/{method}_1")
        self.assertLen(self.paste(), 4)
        self.assertRegex(self.text, "If 'Hopper' and 'Pendulum' are tasks.*--across task")

    def test_each_name_ends_in_its_own_time(self):
        for number, (method, seed) in enumerate(itertools.product(("dqn", "double_dqn"), SEEDS)):
            self.log(f"{method}_ll_seed{seed}_LunarLander-v2_04-07-2020_21-4{number}-06")
        self.assertEqual(
            self.paste(), {"dqn_ll_LunarLander-v2": 3, "double_dqn_ll_LunarLander-v2": 3}
        )

    @parameterized.parameters(True, False)
    def test_a_bare_seed_and_tasks(self, has_hparams):
        grid = itertools.product(("CartPole-v1", "Acrobot-v1"), (0.9, 0.95), SEEDS)
        for number, (env, gae, seed) in enumerate(grid):
            hparams = {"env_id": env, "gae": gae, "seed": seed} if has_hparams else None
            self.log(f"{env}__ppo__{seed}__{gae}__{START + 1000 * number}", hparams=hparams)
        names = ("gae=0.9", "gae=0.95") if has_hparams else ("ppo__0.9", "ppo__0.95")
        found = self.paste()
        self.assertEqual(sorted(found), ["Acrobot-v1", "CartPole-v1"])
        self.assertEqual([list(own.values()) for own in found.values()], [[3, 3], [3, 3]])
        self.assertTrue(has_hparams is False or set(found["Acrobot-v1"]) == set(names))
        self.assertNotIn("Irregular", self.text)

    def test_settings_and_seed_only_in_side_files(self):
        for number, (rate, seed) in enumerate(itertools.product(("0.1", "1e-5"), SEEDS)):
            self.log(f"lightning_logs/version_{number}", tag="val_loss", train_loss=self.curve())
            self.save(f"lightning_logs/version_{number}/hparams.yaml", f"lr: {rate}\nseed: {seed}")
        self.assertEqual(self.paste(), {"lr=0.1": 3, "lr=1e-05": 3})
        self.assertEqual(self.last_line, "val_loss --min --over seed")

    def test_a_resumed_version_is_joined(self):
        for number, (rate, seed) in enumerate(itertools.product((0.1, 0.2), (0, 1))):
            self.log(
                f"version_{number}",
                self.curve(length=10 if number else 6),
                hparams={"lr": rate, "seed": seed},
            )
        self.log("version_4", self.curve(length=5), range(5, 10), hparams={"lr": 0.1, "seed": 0})
        self.assertEqual(self.paste(), {"lr=0.1": 2, "lr=0.2": 2})
        self.assertIn("--reruns join", self.last_line)

    def test_models_that_only_the_folders_tell_apart(self):
        for number, (model, version) in enumerate(itertools.product((18, 50), range(3))):
            self.log(f"resnet{model}/version_{version}", hparams={"seed": number})
        self.assertEqual(self.paste(), {"resnet18": 3, "resnet50": 3})

    def test_names_that_are_random_words(self):
        names = iter(["calm-owl", "red-fox", "wild-sea", "old-oak"])
        for rate, seed in itertools.product((0.1, 0.2), (0, 1)):
            self.log(next(names), hparams={"lr": rate, "seed": seed})
        self.assertEqual(self.paste(), {"lr=0.1": 2, "lr=0.2": 2})
        self.assertEmpty(self.errors.getvalue())

    def test_keras_splits_beneath_the_hyperparameters(self):
        for number in range(4):
            self.log(f"run-{number}", [], hparams={"units": 2**number})
            for split in ("train", "validation"):
                self.log(f"run-{number}/{split}", epoch_accuracy=self.curve(), tag="epoch_loss")
        self.assertEqual(self.paste(), {f"run-{number}": 1 for number in range(4)})
        self.assertEqual(self.last_line, "epoch_accuracy --max --split validation")

    def test_aborted_attempts_and_a_pilot(self):
        for attempt in range(1, 5):
            self.log(f"ablations/base/seed_0/tb/PPO_{attempt}", self.curve(length=attempt // 3))
        self.log("ablations/base/seed_0/tb/PPO_5")
        for name, seed in (("base", 1), ("base", 2), *(("no_clip", s) for s in range(3))):
            self.log(f"ablations/{name}/seed_{seed}/tb/PPO_1")
        self.log("ablations/base/seed_99/tb/PPO_1", [2, 1])
        self.assertEqual(self.paste(), {"ablations/base/tb/PPO": 3, "ablations/no_clip/tb/PPO": 3})
        self.assertRegex(self.text, "seed_99/tb/PPO_1' is excluded as a pilot")
        self.assertEmpty(self.errors.getvalue())

    @parameterized.parameters(True, False)
    def test_ray_tune(self, is_in_name):
        for number, (rate, seed) in enumerate(itertools.product((0.001, 0.01), SEEDS)):
            spelled = f"lr={rate:.4f}" + f",seed={seed}" * is_in_name
            trial = f"PPO_CartPole-v1_b048f_0000{number}_{number}_{spelled}"
            run = f"PPO_2024-11-14_02-03-47/{trial}_2024-11-14_02-03-4{number}"
            self.log(
                run,
                tag="ray/tune/episode_reward_mean",
                **{"ray/tune/episode_reward_max": self.curve()},
            )
            self.save(
                f"{run}/params.json", json.dumps({"lr": rate, "seed": seed, "env": "CartPole-v1"})
            )
        self.assertEqual(self.paste(), {"lr=0.001": 3, "lr=0.01": 3})
        self.assertStartsWith(self.last_line, "ray/tune/episode_reward_mean --max")

    @parameterized.parameters(True, False)
    def test_long_seeds_and_the_folders_of_add_scalars(self, are_shared):
        for offset, method in enumerate(("ac", "dqn")):
            for seed in SEEDS:
                number = 12523832068533519525 + 7919 * (seed + 3 * offset * (not are_shared))
                for key in ("wins", "losses"):
                    self.log(f"{method}/runs/{method}_3x3_{number}/eval_{key}", tag="eval")
        self.assertEqual(list(self.paste().values()), [3, 3])
        self.assertStartsWith(self.last_line, "eval --max --split eval_wins")

    def test_the_rounds_of_an_ensemble_search(self):
        self.log(".", steps=range(10))
        for number, layers, kind in itertools.product((0, 1), (1, 2), ("ensemble", "subnetwork")):
            run = f"{kind}/t{number}_{layers + number}_layer_dnn{'_grow' * (kind == 'ensemble')}"
            for folder in (run, f"{run}/eval"):
                self.log(folder, steps=range(10 * number, 10 * number + 10))
        found = self.paste()
        self.assertEqual({task: len(own) for task, own in found.items()}, {"0": 4, "1": 4})
        self.assertRegex(self.last_line, "--split eval.*--across round")

    def test_a_task_that_is_in_the_tag_too(self):
        for env, method, seed in itertools.product(("ant", "hopper"), ("a", "b_big"), SEEDS):
            self.log(f"{method}_on_{env}_seed_{seed}", tag=f"reward_{env}")
        self.assertEqual(self.paste(), {env: {"a": 3, "b_big": 3} for env in ("ant", "hopper")})
        self.assertStartsWith(self.last_line, "reward_{task} --max")

    def test_datasets_that_are_what_is_compared(self):
        for data, seed in itertools.product(("raw", "clean"), SEEDS):
            self.log(f"data={data}/seed={seed}")
        self.assertEqual(self.paste(), {"data=raw": 3, "data=clean": 3})
        self.assertRegex(self.text, "Other readings.*--across data")

    def test_counters_are_seeds_if_nothing_else_is(self):
        for method, number in itertools.product(("PPO", "A2C"), SEEDS):
            self.log(f"{method}_{number}")
        self.assertEqual(self.paste(), {"PPO": 3, "A2C": 3})
        self.assertRegex(self.text, r"If those numbers \(1, 2, 3\) tell candidates apart")

    def test_a_number_of_the_grid_is_no_seed(self):
        for method, width in itertools.product(("mlp", "cnn"), (16, 32, 64)):
            self.log(f"{method}_{width}", hparams={"width": width})
        self.assertLen(self.paste(), 6)

    def test_depths_beside_a_seed_are_no_attempts(self):
        for seed, depth in itertools.product(SEEDS, (18, 50)):
            self.log(f"seed_{seed}/resnet_{depth}")
        self.assertEqual(self.paste(), {"resnet_18": 3, "resnet_50": 3})

    def test_a_counter_marks_candidates_where_settings_differ(self):
        for seed, version in itertools.product(SEEDS, (0, 1)):
            self.log(f"seed_{seed}/version_{version}", hparams={"lr": version + 0.5})
        self.assertEqual(self.paste(), {"version_0": 3, "version_1": 3})

    def test_small_bare_numbers_get_the_other_reading(self):
        for depth in (18, 34, 50):
            self.log(f"resnet_{depth}")
        self.assertLen(self.paste(), 3)
        self.assertRegex(self.text, r"If the numbers in the names \(18, 34, 50\) are seeds")

    def test_names_that_differ_only_in_time(self):
        for number, method in enumerate(("a", "a", "b", "b")):
            self.log(f"Mar0{number + 1}_10-00-0{number}_host_{method}")
        self.assertEqual(self.paste(), {"host_a": 2, "host_b": 2})
        self.assertRegex(self.text, "Other readings.*--reruns latest")

    def test_seeds_as_files_of_one_folder(self):
        for method, _ in itertools.product("ab", range(5)):
            self.log(method)
        self.assertEqual(self.paste(), {"a": 5, "b": 5})
        self.assertRegex(self.last_line, "--over file --by-file")

    def test_episodes_that_end_on_one_step(self):
        for method, seed in itertools.product("ab", SEEDS):
            self.log(
                f"{method}_seed{seed}",
                self.curve(length=80),
                np.arange(80) // 8,
                tag="charts/episodic_return",
            )
        self.assertEqual(self.paste(), {"a": 3, "b": 3})
        self.assertRegex(self.last_line, "--window 20.*--raw")

    def test_a_root_with_several_studies(self):
        for method, seed in itertools.product("ab", SEEDS):
            self.log(f"vision/{method}_seed{seed}", tag="val_acc")
            self.log(
                f"control/{method}_seed{seed % 2}_x{seed}"
                if method == "a"
                else f"vision/c_seed{seed}",
                tag="reward" if method == "a" else "val_acc",
            )
        self.assertEqual(self.paste(), {"vision/a": 3, "vision/b": 3, "vision/c": 3})
        self.assertRegex(self.text, r"2 studies.*'vision' and 'control'.*--runs 'control/\*'")

    def test_equally_likely_tags_are_named(self):
        for run in "ab":
            self.log(run, tag="val/f1", **{"val/auc": self.curve(), "lr": self.curve()})
        self.paste()
        self.assertIn("could as well be 'val/auc'", self.text)

    def test_flags_that_were_given_stay(self):
        for method, seed in itertools.product("abc", SEEDS):
            self.log(f"{method}-{seed}")
        self.assertEqual(
            self.paste("--names", "{m}-{s}", "--over", "s", "--exclude", "c*"), {"a": 3, "b": 3}
        )

    def test_one_screen_however_irregular_and_large(self):
        for number in range(300):
            hparams = {f"setting_{key}": f"{'long' * 30}{number // 2}" for key in range(30)}
            self.log(
                f"{'deep/' * 9}{'name' * 40}{number}",
                self.curve(length=1 + number % 9),
                hparams=hparams | {"seed": number % 2},
                status=(None, "failed", "pruned")[number % 3] if number < 9 else None,
            )
        self.assertLen(self.paste(), 150)
        self.assertLessEqual(max(map(len, self.screen.splitlines()[:-1])), 100)

    def test_logs_without_scalars(self):
        self.log("a", [], hparams={"x": 1})
        self.command("study", self.logdir, status=2)
        self.assertIn("No run has a scalar", self.errors.getvalue())
        self.assertIn("No run has a scalar", str(ss.Study(self.logdir)))


if __name__ == "__main__":
    absltest.main()
