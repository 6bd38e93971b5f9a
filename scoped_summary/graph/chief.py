"""Which of a cluster's workers writes the logs."""

import tensorflow as tf


def is_chief(strategy: tf.distribute.Strategy | None = None) -> bool:
    """Tells whether this process should write. Pass the opposite as `Writer`'s `skip`.

    That is the cluster's `chief` task, or else worker 0. It is also an `evaluator`, which has a
    cluster to itself, and any process outside a cluster.

    Args:
        strategy: The strategy in use. By default, the one whose scope this is called in.
    """
    resolver = (strategy or tf.distribute.get_strategy()).cluster_resolver
    if resolver is None or resolver.task_type in (None, "", "evaluator"):
        return True
    jobs = resolver.cluster_spec().jobs
    leader = next((job for job in ("chief", "master") if job in jobs), "worker")
    return bool(resolver.task_type == leader and not resolver.task_id)
