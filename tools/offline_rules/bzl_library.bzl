"""An empty bzl_library, for Bazel's own packages to load."""

def bzl_library(name, **_kwargs):
    native.filegroup(name = name)
