//! The command line of a desktop file.

use std::{env, path::PathBuf};

use agentcomp_protocol::{Error, Result, bail};
use ini::{Ini, ParseOption};

/// The command of the desktop file with this id or path, opening `files`. `None` if there is none.
pub fn command(id: &str, files: &[String]) -> Result<Option<Vec<String>>> {
    let Some(path) = find(id) else { return Ok(None) };
    let options = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
    let file =
        Ini::load_from_file_opt(&path, options).map_err(Error::cannot(format_args!("read {}", path.display())))?;
    let key = |key| file.get_from(Some("Desktop Entry"), key);
    match key("Exec").and_then(|exec| expand(exec, key("Name").unwrap_or(id), files)) {
        Some(words) => Ok(Some(words)),
        None => bail!(
            AppFailed,
            "{} has no usable Exec line under [Desktop Entry]; give the command itself",
            path.display()
        ),
    }
}

fn find(id: &str) -> Option<PathBuf> {
    if id.ends_with(".desktop") && PathBuf::from(id).is_file() {
        return Some(id.into());
    }
    let set = |name| env::var_os(name).filter(|value| !value.is_empty());
    let own = set("XDG_DATA_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".local/share")));
    let system = set("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share".into());
    // A dash in an id may stand for a subfolder, and an id may itself end in ".desktop".
    let names = [format!("{id}.desktop"), id.into()].into_iter().filter(|name| name.ends_with(".desktop"));
    let names: Vec<_> = names.flat_map(|name| [name.clone(), name.replacen('-', "/", 1)]).collect();
    let mut folders = own.into_iter().chain(env::split_paths(&system)).map(|folder| folder.join("applications"));
    folders.find_map(|folder| names.iter().map(|name| folder.join(name)).find(|path| path.is_file()))
}

/// Applies the file's escapes, then the key's quoting, and then its field codes.
fn expand(exec: &str, name: &str, mut files: &[String]) -> Option<Vec<String>> {
    let unescaped: Vec<_> = exec.split("\\\\").map(|part| part.replace("\\s", " ").replace("\\t", "\t")).collect();
    let mut words = vec![];
    for word in shlex::split(&unescaped.join("\\"))? {
        match word.as_str() {
            "%f" | "%F" | "%u" | "%U" => words.extend_from_slice(std::mem::take(&mut files)),
            "%i" | "%k" | "%d" | "%D" | "%n" | "%N" | "%v" | "%m" => {}
            _ => words.push(word.split("%%").map(|part| part.replace("%c", name)).collect::<Vec<_>>().join("%")),
        }
    }
    (!words.is_empty()).then(|| [&words, files].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn field_codes_are_filled_in_or_dropped() {
        let words = expand(r#""/opt/my app" %i --title %c %U --zoom=50%% "a\\\\b""#, "Notes", &["x.txt".into()]);
        assert_eq!(words.unwrap(), ["/opt/my app", "--title", "Notes", "x.txt", "--zoom=50%", r"a\b"]);
        assert_eq!(expand("edit %f", "", &[]).unwrap(), ["edit"]);
        assert_eq!(expand("%U", "", &[]), None);
    }
}
