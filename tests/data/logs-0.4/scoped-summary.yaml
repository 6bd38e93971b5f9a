# What this logdir's folders mean. scoped-summary reads it, and you may edit it.
over: seed
question: {tag: loss, mode: min}
