workspace(name = "scoped_summary_workspace")

# Stand-ins for these rule sets, so that the tests run with nothing to download.
# A workspace that depends on this one uses its own.
[
    local_repository(
        name = name,
        path = "tools/offline_rules",
    )
    for name in [
        "bazel_skylib",
        "rules_cc",
        "rules_python",
    ]
]
