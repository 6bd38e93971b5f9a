from absl.testing import absltest, parameterized

from scoped_summary.analysis import labels


class ShortenedTest(parameterized.TestCase):
    @parameterized.parameters(
        (["a/net", "b/net"], 5, ["a/net", "b/net"]),
        (["runs/dqn_env_v1", "runs/ppo_env_v1"], 5, ["dqn", "ppo"]),
        (
            ["value/dqn_seed_1", "value/dqn_seed_2", "policy/ppo_seed_1"],
            6,
            ["…dqn…1", "…dqn…2", "…ppo…1"],
        ),
        (["a=1, long=x", "a=2, long=x", "a=1, long=y"], 8, ["…long=x", "a=2…", "…long=y"]),
        (["abcdXefgh", "abcdYefgh"], 6, ["a…h #1", "a…h #2"]),
    )
    def test_what_tells_names_apart_stays(self, names, width, expected):
        self.assertEqual(labels.shortened(names, width), expected)


if __name__ == "__main__":
    absltest.main()
