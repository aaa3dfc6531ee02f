"""The measurement ``shift``. Nothing is imported here, so that the command line reads its options at once."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"result": ["ShiftResult"]})
