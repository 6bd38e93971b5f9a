"""Any framework's value as NumPy, checks of arguments, and the interval rule."""
