# For a coding agent: the workspace and the toolchains; no secrets, no network.
# `picket profiles minimal` prints the configuration that stays protected, in the workspace too.
extends: minimal

files:
  write:
    - $WORKSPACE
    - /dev/shm  # POSIX semaphores, as in Python's multiprocessing
  read:
    # The system
    - /usr
    - /bin
    - /sbin
    - /lib
    - /lib32
    - /lib64
    - /etc
    - /opt
    - /proc
    - /sys
    - /snap
    - /nix/store
    - /home/linuxbrew/.linuxbrew
    - /var/lib/dpkg
    - /var/cache/fontconfig
    - /etc/resolv.conf  # often a link into /run
    # Toolchains
    - ~/.local/bin
    - ~/.local/lib
    - ~/.local/share/claude
    - ~/.local/share/fnm
    - ~/.local/share/mise
    - ~/.local/share/pipx
    - ~/.local/share/pnpm
    - ~/.local/share/uv/python
    - ~/.local/share/uv/tools
    - ~/.local/share/virtualenvs
    - ~/.local/pipx
    - ~/.pyenv
    - ~/.virtualenvs
    - ~/miniconda3
    - ~/miniforge3
    - ~/anaconda3
    - ~/.nvm
    - ~/.volta
    - ~/.npm-global
    - ~/.bun
    - ~/.deno
    - ~/.cargo
    - ~/.rustup
    - ~/go
    - ~/.config/go
    - ~/.rbenv
    - ~/.sdkman
    - ~/.asdf
    - ~/.tool-versions
    # What git and terminal programs read at each start
    - ~/.gitconfig
    - ~/.gitignore
    - ~/.gitignore_global
    - ~/.config/git
    - ~/.inputrc
    - ~/.terminfo

  # Secrets, even where a wider entry opens their folder. `permit: [secrets]` drops these entries.
  deny:
    - ~/.ssh
    - ~/.gnupg
    - ~/.aws
    - ~/.azure
    - ~/.config/gcloud
    - ~/.kube
    - ~/.docker
    - ~/.config/containers/auth.json
    - ~/.netrc
    - ~/.npmrc
    - ~/.pypirc
    - ~/.git-credentials
    - ~/.config/git/credentials
    - ~/.config/gh
    - ~/.config/glab-cli
    - ~/.cargo/credentials
    - ~/.cargo/credentials.toml
    - ~/.gem/credentials
    - ~/.terraform.d/credentials.tfrc.json
    - ~/.vault-token
    - ~/.pgpass
    - ~/.my.cnf
    - ~/.cache/huggingface/token
    - ~/.password-store
    - ~/.local/share/keyrings
    - ~/.mozilla
    - ~/.config/google-chrome
    - ~/.config/chromium
    - ~/.bash_history
    - ~/.zsh_history
    - /etc/shadow
    - /etc/shadow-
    - /etc/gshadow
    - /etc/gshadow-
    - /etc/security/opasswd
    - /etc/ssh/ssh_host_*_key
    - /etc/ssl/private
    - /etc/pki/tls/private
    - /etc/krb5.keytab
    - /etc/kubernetes
    - /proc/kcore
    - /run/secrets
    - /var/run/secrets

limits: {pids: 4096}

env:
  keep: [PATH, HOME, USER, LOGNAME, SHELL, TERM, COLORTERM, NO_COLOR, COLUMNS, LINES, LANG, LANGUAGE, "LC_*", TZ,
         EDITOR, VISUAL, PAGER, CI, CC, CXX, VIRTUAL_ENV, PYENV_ROOT, NVM_DIR, CARGO_HOME, RUSTUP_HOME, GOPATH, GOROOT,
         JAVA_HOME, SSL_CERT_FILE, SSL_CERT_DIR, "GIT_AUTHOR_*", "GIT_COMMITTER_*"]
  # Tools keep their caches in the private folder, and do not look for what is denied above.
  set:
    XDG_CACHE_HOME: $TMPDIR/.cache
    XDG_STATE_HOME: $TMPDIR/.state
    HISTFILE: $TMPDIR/.history
    LESSHISTFILE: "-"
    NETRC: /dev/null
    PYTHONDONTWRITEBYTECODE: "1"
    PYTHON_HISTORY: $TMPDIR/.python_history
    PIP_CONFIG_FILE: /dev/null
    PIP_DISABLE_PIP_VERSION_CHECK: "1"
    NODE_REPL_HISTORY: $TMPDIR/.node_history
    NPM_CONFIG_CACHE: $TMPDIR/.npm
    NPM_CONFIG_USERCONFIG: $TMPDIR/.npmrc
    NPM_CONFIG_UPDATE_NOTIFIER: "false"
