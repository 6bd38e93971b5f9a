import itertools
import os

import numpy as np
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import study_support


class FieldsTest(study_support.TestCase):
    def fields(self, **arguments):
        rows = ss.Study(self.logdir, **arguments).to_pandas().to_dict("records")
        return [
            {k: v for k, v in row.items() if k not in ("run", "candidate", "status")}
            for row in rows
        ]

    @parameterized.parameters(
        ("trial_0_lr=0.0100_2024-11-14", {"lr": 0.01}),
        ("base_lr=1e-3,weight_decay=0", {"base_lr": 0.001, "weight_decay": 0}),
        ("env=CartPole-v1_seed=3/opt=adam", {"env": "CartPole-v1", "seed": 3, "opt": "adam"}),
        ("model=resnet_18_shift=-1", {"model": "resnet_18", "shift": -1}),
        ("size=7b, bias=false", {"size": "7b", "bias": False}),
        ("data=a%3Ab", {"data": "a:b"}),
    )
    def test_in_a_name(self, name, expected):
        self.log(name)
        self.assertEqual(self.fields(), [expected])

    def test_each_source_overrides_the_last_but_a_null_does_not(self):
        self.log("a=1,b=1,c=1,d=1,e=1/9", hparams={"c": 3, "d": 3, "e": "None"})
        self.save("a=1,b=1,c=1,d=1,e=1/hparams.yaml", "a: null\nb: 2\nc: 2\nd: 2\ne: 2")
        self.assertEqual(self.fields(names="*/{d}"), [{"a": 1, "b": 2, "c": 3, "d": 9, "e": 2}])

    def test_one_number_in_several_spellings(self):
        for seed, rate in enumerate((0.1, "0.1", "1e-1", float(np.float32(0.1)))):
            self.log(f"v{seed}", hparams={"lr": rate, "seed": seed, "on": (True, "true")[seed % 2]})
        for seed, number in enumerate((2**60, 2**60 + 1)):
            self.log(f"v{seed + 4}", hparams={"lr": str(number), "seed": seed, "on": True})
        self.assertEqual(sorted(map(len, self.groups(over="seed").values())), [1, 1, 4])
        self.assertLen(self.groups(where={"lr": np.float32(0.1), "on": "TRUE"}), 4)
        self.assertEqual(list(self.groups(where={"lr": 2**60 + 1})), ["v5"])

    def test_where_takes_functions_and_comparisons(self):
        for rate in ("1e-5", "0.1", "2", "auto"):
            self.log(f"lr={rate}")
        self.assertEqual(
            set(self.groups(where={"lr": lambda lr: lr in (1e-5, 2)})), {"lr=1e-5", "lr=2"}
        )
        for tests, expected in {
            "lr=.1": "0.1",
            "lr<0.1": "1e-5",
            "lr>1e-5 lr<=1": "0.1",
            "lr>=2": "2",
            "lr!=2 lr!=0.1 lr!=0.00001": "auto",
        }.items():
            self.assertRegex(
                self.rank("loss", "--format", "csv", "--where", *tests.split()),
                rf"^.*\n1,lr={expected},.*\n$",
            )
        with self.assertRaisesRegex(ValueError, "cannot take 'auto'.*'lr=auto'"):
            self.compare(where={"lr": lambda lr: lr < 1})

    def test_status_is_a_field_that_sets_nothing_apart(self):
        for seed, status in enumerate(("done", "pruned")):
            self.log(f"v{seed}", hparams={"seed": seed}, status=status)
        self.assertEqual(self.groups(over="seed"), {"v0": ["v0", "v1"]})
        self.assertEqual(list(self.groups(where={"status": "pruned"})), ["v1"])
        self.assertEqual(ss.Study(self.logdir).to_pandas()["status"].tolist(), ["done", "pruned"])

    def test_side_files_make_candidates_but_paths_and_addresses_do_not(self):
        for number, (act, seed) in enumerate(itertools.product(("relu", "gelu"), (0, 1))):
            name = f"train{number or ''}"
            self.log(f"detect/{name}")
            text = f"seed: {seed}\nname: {name}\nsave_dir: runs/{name}\n"
            text += f"act: <{act} at 0x7f{number}0a1b2c3>"
            self.save(f"detect/{name}/args.yaml", text)
        verdict = self.compare(over="seed")
        self.assertCountEqual(
            [c.name for c in verdict.candidates], ["act=<relu at 0x>", "act=<gelu at 0x>"]
        )
        self.assertEmpty(verdict.cautions)

    def test_a_trial_that_has_only_its_side_file_is_chosen(self):
        for name, hparams in (("finished", {"lr": 0.1}), ("live", None)):
            self.log(name, hparams=hparams)
            self.save(f"{name}/params.json", '{"lr": 0.1}')
        self.assertCountEqual(self.groups(where={"lr": 0.1}), ["finished", "live"])


class NamesTest(study_support.TestCase):
    @parameterized.parameters(
        ("{m}_{seed}", ["double_dqn_1", "dqn_1"], ["double_dqn", "dqn"]),
        ("{env}__{m}__{seed}__*", ["E__a__1__x/y", "E__b__1__z"], ["a", "b"]),
        ("{m}{variant}_seed{seed}", ["a_seed1", "a_big_seed1"], ["a", "a_big"]),
        ("{a}/{b}env_{seed}", ["x/env_1", "y/big_env_1"], ["x", "y/big"]),
        ("{a}/{b}env_{seed}", ["x/env_1", "x/big_env_1"], ["big", "x"]),
        ("shift{s}/{seed}", ["shift=-1/0", "shift=1/0"], ["-1", "1"]),
        ("{{{m}}}/{seed}", ["{a}/0", "{b}/0"], ["a", "b"]),
        ("{e}/{m}/{seed}", ["ant/ppo/0"], ["ant/ppo"]),
    )
    def test_templates(self, template, runs, expected):
        for run in runs:
            self.log(f"{run}/valid")
        for split in ("valid", None):
            self.assertCountEqual(self.groups(names=template, over="seed", split=split), expected)

    def test_a_template_cannot_take_long_to_fail(self):
        self.log("_".join("a" * 100))
        self.assertRaisesRegex(
            ValueError, "No run's name fits", ss.Study, self.logdir, names="*_" * 30 + "b"
        )

    def test_a_split_with_an_unusual_name(self):
        for run in ("a_1", "a_2"):
            self.log(f"{run}/unseen")
        self.assertEqual(
            self.groups(names="{m}_{seed}", over="seed", split="unseen"), {"a": ["a_1", "a_2"]}
        )

    def test_without_over_joined_runs_are_repeats_unless_reruns_is_given(self):
        for run in ("a_1", "a_2", "b_1"):
            self.log(run)
        self.assertEqual(self.groups(names="{m}_*"), {"a": ["a_1", "a_2"], "b": ["b_1"]})
        self.assertEqual(self.groups(names="{m}_*", reruns="latest"), {"a": ["a_2"], "b": ["b_1"]})

    def test_rename(self):
        self.seeds(a=[1, 2], b=[3, 4])
        self.assertEqual(list(self.groups(over="seed", rename={"a": "Ours"})), ["Ours", "b"])
        self.assertEqual(self.rows(over="seed", rename={"b": "x y"})[1]["name"], "x y")

    def test_globs_are_on_names_without_their_split(self):
        for run in ("a", "a1", "b"):
            self.log(f"{run}/valid")
        self.assertCountEqual(self.groups(runs=["a", "b"], split="valid"), ["a", "b"])
        self.assertCountEqual(self.groups(exclude="a"), ["a1/valid", "b/valid"])
        self.assertEqual(
            [row["run"] for row in self.rows(runs="a*", exclude="a1", split="valid")], ["a"]
        )

    def test_a_row_for_each_run_with_its_splits(self):
        self.log(".", [], hparams={"shared": 1})
        for folder in ("a/train", "a/validation", "b/acc_top1", "b/acc_top5", "c", "c/unusual"):
            self.log(folder, tag="acc")
        self.assertEqual(
            ss.Study(self.logdir).to_pandas()["run"].tolist(), ["a", "b", "c", "c/unusual"]
        )

    @parameterized.parameters(
        ({"names": "{a}_{a}"}, "'a' twice"),
        ({"names": "{a"}, "makes no field"),
        ({"names": "x{}"}, "makes no field"),
        ({"names": "z{a}"}, "The names are 'net/seed=0'"),
        ({"over": "fold"}, "They have 'lr' and 'seed'"),
        ({"across": "env"}, "no run has the field 'env'. They have 'lr' and 'seed'"),
        ({"where": {"lr": 2}}, "They have 0.5"),
        ({"exclude": "*"}, "runs are 'net/seed=0'"),
        ({"over": "seed", "rename": {"nett": "x"}}, "The candidates are 'net'"),
        ({"reruns": "last"}, "'latest', 'longest' or 'join'"),
        ({"across": "lr", "scales": {"1": (0, 1)}}, "The tasks are '0.5'"),
        ({"across": "lr", "scales": {0.5: (1, 0)}}, "a low and a higher number"),
        ({"scales": {"a": (0, 1)}}, "across="),
    )
    def test_a_mistake_gets_one_line_that_lists_what_there_is(self, arguments, pattern):
        self.log("net/seed=0", hparams={"lr": 0.5})
        self.assertRaisesRegex(
            ValueError, f"(?i)^.*{pattern}.*$", ss.Study, self.logdir, **arguments
        )

    def test_a_study_takes_no_second_opinion(self):
        self.seeds(a=[1, 2])
        study = ss.Study(self.logdir, over="seed")
        self.assertRaisesRegex(
            ValueError, r"Study\(\)", ss.compare, study, "loss", mode="min", over="seed"
        )
        self.assertRaisesRegex(ValueError, r"Study\(\)", ss.bands, study, "loss", ignore="x")

    def test_a_study_follows_its_logs(self):
        self.seeds(a=[1, 2])
        study = ss.Study(logs := ss.read(self.logdir), over="seed")
        self.seeds(b=[3, 4])
        self.assertLen(ss.compare(study, "loss", mode="min").candidates, 1)
        logs.refresh()
        self.assertLen(ss.compare(study, "loss", mode="min").candidates, 2)

    def test_a_mistyped_tag_gets_a_suggestion(self):
        self.log("a")
        self.assertRaisesRegex(
            KeyError, "Did you mean 'loss'", ss.compare, self.logdir, "los", mode="min"
        )

    def test_a_second_logdir(self):
        self.seeds(a=[1], b=[2])
        self.command("rank", self.logdir / "a", self.logdir / "b", "loss", "--min", status=2)
        self.assertRegex(
            self.errors.getvalue(), r"their parent, \S*logs, .*--runs a 'a/\*' b 'b/\*'"
        )


class RerunsTest(study_support.TestCase):
    @parameterized.parameters(("latest", "try4"), ("longest", "try3"))
    def test_one_attempt_counts(self, rule, expected):
        for attempt, last in enumerate((50, 1000, 990, 5), start=1):
            self.log(f"seed_0/try{attempt}", [1, attempt], [0, last])
        self.log("seed_0/try5", tag="other")
        verdict = self.compare(over="seed", ignore=r"\d+$", reruns=rule)
        self.assertEqual(verdict.candidates[0].runs, [f"seed_0/{expected}"])
        self.assertNotIn("missing", self.kinds(verdict))

    def test_the_parts_of_a_resumed_run(self):
        self.log("v1", [9, 8, 0.1, 7], hparams={"seed": 0}, size=[1, 2, 3, 4], status="failed")
        self.log("v0", [6, 5], [2, 4], hparams={"seed": 0}, status="done")
        study = ss.Study(self.logdir, over="seed", reruns="join")
        band = ss.bands(study, "loss")["v0"]
        self.assertEqual((band.steps.tolist(), band.mean.tolist()), ([0, 1, 2, 4], [9, 8, 6, 5]))
        verdict = ss.compare(study, "loss", mode="min", by="best", show="size")
        self.assertEqual(
            (verdict.candidates[0].mean, verdict.candidates[0].shown), (5, {"size": 4})
        )
        self.assertEmpty(verdict.cautions)

    def test_only_a_question_raises_and_it_counts_them_all(self):
        for seed, attempt in itertools.product(range(2), range(3)):
            self.log(f"seed_{seed}/PPO_{attempt}")
        study = ss.Study(self.logdir, over="seed", ignore=r"_\d+$")
        self.assertLen(study.to_pandas(), 6)
        self.assertRegex(str(study), r'Which of such runs counts\?\n.*\n.*reruns="longest"')
        with self.assertRaisesRegex(ValueError, '6 runs share 2 repeats.*reruns="latest"'):
            ss.compare(study, "loss", mode="min")


class LinksTest(study_support.TestCase):
    def test_a_link_is_no_repeat(self):
        for run in ("PPO_1", "PPO_2"):
            self.log(f"{run}/valid")
        os.symlink("PPO_1", self.logdir / "PPO_0")
        (self.logdir / "PPO_9/valid").mkdir(parents=True)
        for path in (self.logdir / "PPO_2/valid").iterdir():
            os.symlink(path, self.logdir / "PPO_9/valid" / path.name)
        self.assertLen(ss.read(self.logdir).runs, 4)
        verdict = self.compare(ignore=r"_\d+", split="valid")
        self.assertEqual((verdict.candidates[0].runs, verdict.cautions), (["PPO_1", "PPO_2"], []))
        self.assertEqual(list(self.groups(exclude="PPO_1", split="valid")), ["PPO_2"])
        self.assertEqual([row["run"] for row in self.rows(runs="PPO_0", split="valid")], ["PPO_0"])

    def test_a_chain_of_links_is_listed_once(self):
        for number in range(100):
            self.log(f"run{number}", number)
            os.symlink(f"../run{number - 1}", self.logdir / f"run{number}/previous")
        self.assertLen(ss.read(self.logdir).runs, 199)
        self.assertLen(self.groups(), 100)

    def test_an_event_file_that_links_to_nothing(self):
        self.seeds(a=[1, 2])
        (self.logdir / "a/seed=2").mkdir()
        os.symlink("gone", self.logdir / "a/seed=2/events.out.tfevents.1")
        with self.assertWarnsOnce("seed=2.*link to a file that does not exist"):
            self.compare(over="seed")


class AxisTest(study_support.TestCase):
    def test_epochs_from_the_runs_own_folder(self):
        for name, size in (("small", 4), ("large", 1)):
            self.log(name, [0.5, 1, 1.5], [size, 2 * size, 3 * size], tag="epoch")
            self.log(f"{name}/valid", [9, 3 * size, 2 * size, size], [0, size, 2 * size, 3 * size])
        verdict = self.compare(split="valid", axis="epoch", at=1.25)
        self.assertEqual([(c.mean, c.steps) for c in verdict.candidates], [(2, [2]), (8, [8])])
        self.assertEqual(self.compare(split="valid", axis="epoch", reach=4).candidates[0].mean, 0.5)
        band = ss.bands(ss.Study(self.logdir, axis="epoch"), "loss", split="valid")["small"]
        self.assertEqual(band.steps.tolist(), [0.5, 1, 1.5])
        self.assertEqual(self.rows(split="valid", axis="epoch", at=1.25)[0]["value"], 2)
        self.assertRaisesRegex(
            KeyError, "Did you mean 'epoch'", self.compare, split="valid", axis="epochs"
        )

    def test_time(self):
        self.log("a", [3, 2, 1], [100, 160, 220])
        self.assertEqual(self.compare(axis="time", at=90).candidates[0].mean, 2)
        self.assertEqual(self.rank("loss", "--time", at=90), self.rank(axis="time", at=90))
        self.command(
            "aggregate",
            self.logdir,
            "--ignore",
            "a",
            "--axis",
            "time",
            "-o",
            self.top / "o",
            status=2,
        )
        self.assertIn("--axis is not for aggregate", self.errors.getvalue())


class TasksTest(study_support.TestCase):
    def setUp(self):
        super().setUp()
        for (env, length), method, seed in itertools.product(
            (("Ant", 3), ("Hop", 6)), ("ppo", "sac"), range(2)
        ):
            values = self.curve(
                1 + ((env, method) in (("Ant", "ppo"), ("Hop", "sac"))), length + seed
            )
            self.log(f"env={env}/{method}/seed={seed}", values, tag=f"loss {env}")

    def test_a_verdict_for_each_and_a_tag_that_holds_the_field(self):
        tasks = self.compare("loss {env}", over="seed", across="env", at="common").tasks
        self.assertEqual(
            {task: own.winner.name for task, own in tasks.items()}, {"Ant": "sac", "Hop": "ppo"}
        )
        self.assertEqual([own.winner.steps for own in tasks.values()], [[2, 2], [5, 5]])
        rows = self.rows("loss {env}", over="seed", across="env")
        self.assertEqual([row["task"] for row in rows], ["Ant", "Ant", "Hop", "Hop", None, None])
        study = ss.Study(self.logdir, over="seed", across="env")
        self.assertEqual(
            list(ss.bands(study, "loss {env}")), ["Ant/ppo", "Ant/sac", "Hop/ppo", "Hop/sac"]
        )

    def test_across_alone_leaves_each_run_a_candidate(self):
        tasks = self.compare("loss {env}", across="env").tasks
        self.assertEqual([len(own.candidates) for own in tasks.values()], [4, 4])

    def test_a_tag_that_really_has_the_braces_wins(self):
        self.log("env=Ant/odd", tag="loss {env}")
        self.assertEqual(list(self.groups("loss {env}")), ["env=Ant/odd"])
        self.assertRaisesRegex(
            KeyError, "no run has the field 'game'.*'env'", self.compare, "loss {game}"
        )


if __name__ == "__main__":
    absltest.main()
