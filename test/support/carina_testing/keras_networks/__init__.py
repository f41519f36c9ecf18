"""Random Keras models, as the TFLite converter writes them."""
