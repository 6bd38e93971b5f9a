"""The Compare tab in TensorBoard: a thin layer over a comparison, with the page's charts."""
