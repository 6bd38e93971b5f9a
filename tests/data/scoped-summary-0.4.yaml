# What this logdir's folders mean. scoped-summary reads it, and you may edit it.
exclude: [old/*]
where:
  seed: {<: 5}
words:
  env: [Maze, Swim-v2]
ignore: _\d{4}$
over: seed
across: env
question: {tag: return, mode: max, window: 2, ideal: null}
