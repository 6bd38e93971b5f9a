"""Records other people's plain `tf.summary` calls on a summary object."""
