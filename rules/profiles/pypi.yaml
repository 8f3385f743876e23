# PyPI. What pip, uv, uvx and Poetry download lasts in $CACHE, for this workspace alone.
extends: agent

network:
  allow: [pypi.org:443, files.pythonhosted.org:443]

env:
  keep: [PIP_INDEX_URL, UV_DEFAULT_INDEX]
  set:
    PIP_CACHE_DIR: $CACHE/pip
    POETRY_CACHE_DIR: $CACHE/poetry
    UV_CACHE_DIR: $CACHE/uv
    UV_TOOL_DIR: $CACHE/uv-tools
    UV_LINK_MODE: copy  # a hard link would put the cache's own files in the workspace
