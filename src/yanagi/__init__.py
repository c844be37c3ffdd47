"""Turn a table into a model that has been compared, tested and explained.

The public names are listed in `__init__.pyi` and imported on first use, so `import yanagi` is instant.
"""

import lazy_loader

from yanagi.parallel import remote

__version__ = "0.1.0.dev0"

remote.provide("yanagi.distributed.backend")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
