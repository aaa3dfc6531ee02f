"""Is a jet tagger infrared and collinear safe, and how much does it matter?"""

import lazy_loader

# The public names are listed in __init__.pyi, and imported on first use so that the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
