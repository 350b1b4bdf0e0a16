"""Where fetched speech and computed room responses are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("HEARWARD_CACHE") or user_cache_path("hearward"))
