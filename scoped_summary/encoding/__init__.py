"""Host values in, summary values out: one module for each kind.

Encoders take a `label` such as `"image 'samples'"` for their errors, and leave the tag to
the caller, so that a refused value claims no tag.
"""
