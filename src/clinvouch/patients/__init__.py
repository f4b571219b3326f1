"""Predict outcomes from long patient records, with the evidence. A research tool, not a medical device.

data = Dataset("path/to/meds")
labels = label("guo_los", data)
predictions = predict(train("guo_los", data, labels, folds=5), data, labels)
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
