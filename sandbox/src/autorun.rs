//! What shells, editors, agents and version control run from a folder without being asked.
//!
//! An app that could write any of it would later run as the user.

use std::{
    collections::{BTreeSet, VecDeque},
    env,
    ffi::OsStr,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

const NAMES: &[&str] = &[
    // Version control, and the managers of its hooks.
    ".git",
    ".hg",
    ".jj",
    ".sl",
    ".husky",
    ".githooks",
    ".pre-commit-config.yaml",
    ".lefthook",
    ".lefthook-local",
    // Shells, as they start or enter a folder.
    ".envrc",
    ".direnv",
    ".autoenv",
    ".mise",
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".bash_login",
    // Editors and debuggers.
    ".vscode",
    ".devcontainer",
    ".devcontainer.json",
    ".idea",
    ".zed",
    ".helix",
    ".exrc",
    ".vimrc",
    ".nvimrc",
    ".nvim.lua",
    ".lazy.lua",
    ".dir-locals.el",
    ".gdbinit",
    ".lldbinit",
    ".lvimrc",
    // Agents.
    ".mcp.json",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".windsurf",
    ".continue",
    ".roo",
    ".kiro",
    ".opencode",
    "opencode.json",
    ".aider.conf.yml",
];

/// Tools that run what any settings file of their name says, such as `.mise.local.toml` or `lefthook-local.yaml`.
const TOOLS: [&str; 2] = ["mise", "lefthook"];
const SETTINGS: [&str; 4] = ["toml", "yml", "yaml", "json"];

/// With this file, git takes a folder for a bare repository, and runs what the settings beside it name.
const BARE_MARK: &str = "HEAD";

/// Builds and package managers unpack other people's projects in these, and nobody works there.
const OUTPUTS: &[&str] =
    &["node_modules", ".venv", "venv", ".tox", "site-packages", "target", "build", "_build", "dist"];

/// How deep below a folder, and in how many folders, a search goes.
const SEARCH_DEPTH: usize = 3;
const SEARCH_FOLDERS: usize = 2000;
const MAX_CONFIG: u64 = 1 << 20;

/// Letter case is ignored, as some file systems do.
pub fn is_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_lowercase();
    let mut words = name.trim_start_matches('.').split(['.', '-']);
    let is_settings = words.next().is_some_and(|first| TOOLS.contains(&first))
        && words.next_back().is_some_and(|last| SETTINGS.contains(&last));
    is_settings || NAMES.contains(&&name[..])
}

pub fn is_output(name: &OsStr) -> bool {
    OUTPUTS.iter().any(|known| name == *known)
}

/// Whether a path within a project is, or is in, something that runs.
pub fn covers(path: &Path) -> bool {
    let mut own = path.iter().take_while(|part| !is_output(part));
    own.any(is_name) || (path.ends_with(BARE_MARK) && !path.iter().any(is_output))
}

/// What runs from a folder as it is now. Some of it may not exist, or may be a link.
pub fn within(top: &Path) -> BTreeSet<PathBuf> {
    let (mut found, mut folders) = (BTreeSet::new(), VecDeque::from([(top.to_owned(), 0)]));
    // The folder may be a part of a repository.
    top.ancestors().skip(1).for_each(|outer| found.extend(named_by_git(outer)));
    for _ in 0..SEARCH_FOLDERS {
        let Some((folder, depth)) = folders.pop_front() else { break };
        found.extend(named_by_git(&folder));
        if depth > 0 && [BARE_MARK, "objects", "refs"].iter().all(|part| folder.join(part).exists()) {
            found.insert(folder);
        } else if depth == 0 || !folder.file_name().is_some_and(is_output) {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                if is_name(&entry.file_name()) {
                    found.insert(entry.path());
                } else if depth < SEARCH_DEPTH && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push_back((entry.path(), depth + 1));
                }
            }
        }
    }
    let is_built = |path: &PathBuf| path.strip_prefix(top).is_ok_and(|inner| inner.iter().any(is_output));
    found.extend(on_path().chain(linked_from_home()).filter(|path| !is_built(path)));
    found.extend(Vec::from_iter(found.iter().filter_map(|path| path.canonicalize().ok())));
    found.retain(|path| path.starts_with(top) && path != top);
    found
}

/// The folders in which the user's shell finds programs.
pub fn on_path() -> impl Iterator<Item = PathBuf> {
    let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    folders.into_iter().filter(|folder| folder.is_absolute()).filter_map(|folder| folder.canonicalize().ok())
}

/// Where the links among the user's settings and programs lead, as into a folder of dotfiles.
pub fn linked_from_home() -> Vec<PathBuf> {
    let Some(home) = env::home_dir() else { return vec![] };
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let hidden = entries(home.clone()).filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"."));
    let settings =
        entries(home.join(".config")).flat_map(|app| Vec::from_iter(entries(app.path())).into_iter().chain([app]));
    let all = hidden.chain(settings).chain(entries(home.join(".local/bin"))).chain(entries(home.join("bin")));
    let links = all.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    // Some apps keep a link to the folder that they were last in.
    links.filter_map(|link| link.path().canonicalize().ok()).filter(|target| !home.starts_with(target)).collect()
}

/// If a folder is a repository: its own files, its hooks, and the programs and files that its settings name.
fn named_by_git(work_tree: &Path) -> Vec<PathBuf> {
    let git = work_tree.join(".git");
    if git.symlink_metadata().is_err() {
        return vec![];
    }
    // A `.git` file names the real folder, and a worktree's folder names the one that it shares.
    let named_in =
        |file: &Path, key: &str| file.parent()?.join(read(file)?.strip_prefix(key)?.trim()).canonicalize().ok();
    let real = named_in(&git, "gitdir:");
    let common = named_in(&real.as_ref().unwrap_or(&git).join("commondir"), "");
    let stores = Vec::from_iter([Some(git), real, common].into_iter().flatten());

    let home = env::home_dir().unwrap_or_default();
    let mut configs = vec![home.join(".gitconfig"), home.join(".config/git/config")];
    configs.extend(stores.iter().flat_map(|store| ["config", "config.worktree"].map(|name| store.join(name))));
    let (mut hooks, mut named) = (Vec::from_iter(stores.iter().map(|store| store.join("hooks"))), vec![]);
    let resolved =
        |base: &Path, word: &str| word.strip_prefix("~/").map_or_else(|| base.join(word), |rest| home.join(rest));
    for _ in 0..64 {
        let Some(config) = configs.pop() else { break };
        for (key, value) in settings(&read(&config).unwrap_or_default()) {
            match &key.to_lowercase()[..] {
                "hookspath" => hooks.push(resolved(work_tree, value).components().collect()),
                "path" => {
                    configs.push(resolved(config.parent().unwrap_or(work_tree), value));
                    named.extend(
                        configs.last().and_then(|included| included.canonicalize().ok()).filter(|file| file.is_file()),
                    );
                }
                _ => {
                    let files = value.split_whitespace().map(|word| resolved(work_tree, word.trim_matches(['!', '"'])));
                    let is_program =
                        |file: &PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0);
                    named.extend(files.filter(is_program).filter_map(|file| file.canonicalize().ok()));
                }
            }
        }
    }
    // A hook is often a link to a script in the project.
    let scripts = hooks.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    named.extend(scripts.filter(|hook| hook.path().is_symlink()).filter_map(|hook| hook.path().canonicalize().ok()));
    hooks.retain(|folder| !stores.iter().any(|store| folder.starts_with(store)));
    [stores, hooks, named].concat()
}

/// The keys and values of one of git's config files, whatever their sections.
fn settings(config: &str) -> impl Iterator<Item = (&str, &str)> {
    config.lines().filter_map(|line| {
        let (key, value) = line.split_once('=')?;
        let value = value.trim();
        let quoted = value.strip_prefix('"').and_then(|rest| rest.split('"').next());
        Some((key.rsplit(']').next()?.trim(), quoted.or(value.split(['#', ';']).next())?.trim()))
    })
}

fn read(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|found| found.is_file() && found.len() < MAX_CONFIG)?;
    fs::read(file).ok().map(|bytes| String::from_utf8_lossy(&bytes).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_runs_is_covered_except_among_build_outputs() {
        for path in [
            ".envrc",
            "app/.VSCode/tasks.json",
            "a/b/c/d/.git/config",
            "bare/HEAD",
            ".mise.local.toml",
            "lefthook.yaml",
            ".claude/build/x",
        ] {
            assert!(covers(path.as_ref()), "{path}");
        }
        for path in [
            ".gitignore",
            "src/head",
            "mise.rs",
            "promise.toml",
            ".venv/src/lib/.git/HEAD",
            "node_modules/a/.vscode",
            "target/debug",
        ] {
            assert!(!covers(path.as_ref()), "{path}");
        }
    }

    #[test]
    fn gits_settings_are_read_as_people_write_them() {
        let config = "[core] hooksPath = \"my hooks\" ; ours\r\n\r\n\tbare=false # no\n[user]\n";
        assert_eq!(Vec::from_iter(settings(config)), [("hooksPath", "my hooks"), ("bare", "false")]);
    }
}
