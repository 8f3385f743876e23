# What a file without `extends` starts from. Only the private folder and the harmless devices are open.
# The name `minimal` also drops the command's privileges, so extend this profile and do not copy it.
extends: baseline

files:
  read: []
  write: [$TMPDIR]

  # Configuration that runs later, outside the sandbox. `permit: [configuration]` drops these entries.
  # Two narrower permits open some of them, and only to the system's git.
  protected:
    # Shells
    - /**/.bashrc
    - /**/.bash_profile
    - /**/.bash_login
    - /**/.bash_logout
    - /**/.bash_aliases
    - /**/.profile
    - /**/.zshrc
    - /**/.zshenv
    - /**/.zprofile
    - /**/.zlogin
    - /**/.zlogout
    - /**/.envrc
    - ~/.bashrc.d
    - ~/.cshrc
    - ~/.tcshrc
    - ~/.kshrc
    - ~/.config/fish
    - ~/.config/direnv
    # git. `git_configuration` opens `config*` in a .git, the other `commondir`s, and the names below.
    - /**/.git/hooks
    - /**/.git/config
    - /**/.git/config.worktree
    - /**/.git/config.lock # only on hooks, since a kill would stop git halfway
    - /**/.git/commondir
    - /**/.git/info/attributes
    - /**/.git/modules/**/hooks
    - /**/.git/modules/**/config
    - /**/.git/modules/**/config.worktree
    - /**/.git/modules/**/commondir
    - /**/.git/worktrees/*/config.worktree
    - /**/.git/worktrees/*/commondir
    - /**/.gitconfig
    - /**/.husky
    - ~/.config/git
    # Editors. `tracked_settings` opens those in any folder but ~, here and in the next group.
    - /**/.vscode
    - /**/.idea
    - ~/.vimrc
    - ~/.config/nvim
    - ~/.config/Code/User
    # Agents and MCP servers
    - /**/.claude
    - /**/.mcp.json
    - /**/.cursor
    - /**/.codex
    - /**/.gemini
    - /**/.agents
    - ~/.claude.json
    # Logins and sessions
    - ~/.ssh
    - ~/.config/systemd
    - ~/.local/share/systemd
    - ~/.config/autostart
    - ~/.config/environment.d
    - ~/.pam_environment
    - ~/.xprofile
    - ~/.xinitrc
    - ~/.xsessionrc
  # As a file or a link, these would point git at hooks and configuration elsewhere.
  protected_names: [.git, .git/modules]
  unprotected:
    - $TMPDIR
    # picket keeps a .git inside it protected: git enters such a repository once it is added.
    - /**/node_modules

network: {allow: []}
limits: {tmp: 4G}
env: {keep: []}
