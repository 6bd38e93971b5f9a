load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")

licenses(["notice"])

# The packages that setup.cfg lists come from the Python environment.
py_library(
    name = "scoped_summary",
    srcs = glob(["scoped_summary/**/*.py"]),
    data = ["scoped_summary/py.typed"] + glob([
        "scoped_summary/**/*.css",
        "scoped_summary/**/*.html",
        "scoped_summary/**/*.js",
    ]),
    imports = ["."],
    visibility = ["//visibility:public"],
)

py_binary(
    name = "scoped-summary",
    srcs = ["scoped_summary/__main__.py"],
    main = "scoped_summary/__main__.py",
    visibility = ["//visibility:public"],
    deps = [":scoped_summary"],
)

py_library(
    name = "test_support",
    testonly = True,
    srcs = glob(
        ["tests/**/*.py"],
        exclude = ["tests/**/*_test.py"],
    ),
    data = glob(["tests/data/**"]),
    deps = [":scoped_summary"],
)

# The whole-system suites need servers or a checkout, so only `make test` runs them.
[
    py_test(
        name = path.removeprefix("tests/").removesuffix(".py"),
        srcs = [path],
        tags = [path.split("/")[1].removesuffix("_test.py")],
        deps = [":test_support"],
    )
    for path in glob(
        ["tests/**/*_test.py"],
        exclude = ["tests/system/**"],
    )
]
