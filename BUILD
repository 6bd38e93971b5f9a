load("@rules_python//python:defs.bzl", "py_library", "py_test")

licenses(["notice"])

# The packages that setup.cfg lists come from the Python environment.
py_library(
    name = "scoped_summary",
    srcs = glob(["scoped_summary/**/*.py"]),
    data = ["scoped_summary/py.typed"],
    imports = ["."],
    visibility = ["//visibility:public"],
)

py_library(
    name = "test_support",
    testonly = True,
    srcs = [
        "tests/__init__.py",
        "tests/support.py",
        "tests/tf_support.py",
    ],
    data = glob(["tests/data/**"]),
    deps = [":scoped_summary"],
)

# The suites that need no server, cluster or checkout. `make test` runs them all.
[
    py_test(
        name = suite + "_test",
        srcs = ["tests/%s_test.py" % suite],
        deps = [":test_support"],
    )
    for suite in [
        "capture",
        "damage",
        "hook",
        "kinds",
        "loop",
        "names",
        "reader",
        "summary",
        "writer",
    ]
]
