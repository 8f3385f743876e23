# npm's registry. What npm, npx, Yarn, pnpm and Bun download lasts in $CACHE, for this workspace alone.
extends: agent

network:
  allow: [registry.npmjs.org:443, registry.yarnpkg.com:443]

env:
  keep: [NPM_CONFIG_REGISTRY]
  set:
    NPM_CONFIG_CACHE: $CACHE/npm
    COREPACK_HOME: $CACHE/corepack
    YARN_CACHE_FOLDER: $CACHE/yarn/cache
    YARN_GLOBAL_FOLDER: $CACHE/yarn
    YARN_ENABLE_TELEMETRY: "0"
    PNPM_HOME: $CACHE/pnpm
    BUN_INSTALL_CACHE_DIR: $CACHE/bun
