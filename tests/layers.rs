//! The shape of the source: imports run one way, and only its own module extends a type.
//!
//! A module may use what its parents define. Between any two modules of which neither is in the other, and so between
//! the layers too, imports must not run both ways, directly or through others.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

type Module = Vec<String>;

/// Each may use only those before it.
const LAYERS: [&str; 6] = ["runtime", "wayland", "services", "host", "steps", "session"];

struct Crate {
    folder: PathBuf,
    /// The words and signs of each module, without its comments, strings and tests.
    modules: BTreeMap<Module, Vec<String>>,
}

fn tokens(source: &str) -> Vec<String> {
    let source = source.split("\n#[cfg(test)]\nmod tests {").next().unwrap();
    let (mut tokens, mut rest) = (vec![], source);
    while let Some(first) = rest.chars().next() {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let length = match first {
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            'r' if rest.starts_with("r#\"") => rest[3..].find("\"#").unwrap() + 5,
            '"' => rest.replace("\\\\", "  ").replace("\\\"", "  ")[1..].find('"').unwrap() + 2,
            '\'' if rest.starts_with("'\"'") => 3,
            ':' if rest.starts_with("::") => 2,
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        if !token.starts_with("//") && !token.contains('"') && !first.is_whitespace() {
            tokens.push(token.into());
        }
    }
    tokens
}

/// Adds the paths that begin at `tokens[*at]`, with each group of a `use` written out.
fn paths(tokens: &[String], at: &mut usize, mut path: Module, all: &mut Vec<Module>) {
    while let Some(token) = tokens.get(*at) {
        *at += 1;
        if token == "{" {
            while tokens[*at] != "}" {
                paths(tokens, at, path.clone(), all);
                *at += tokens[*at..].iter().position(|token| token == "," || token == "}").unwrap();
                *at += usize::from(tokens[*at] == ",");
            }
            *at += 1;
            return;
        }
        path.push(token.clone());
        if tokens.get(*at).is_none_or(|next| next != "::") {
            break;
        }
        *at += 1;
    }
    all.push(path);
}

impl Crate {
    fn all() -> Vec<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let parts = fs::read_dir(root.join("compositor/crates")).unwrap().map(|entry| entry.unwrap().path());
        let folders = ["compositor", "protocol", "sandbox", "cli", "cli/front"].map(|name| root.join(name));
        let read = |folder: PathBuf| {
            let mut found = Self { folder: folder.strip_prefix(root).unwrap().into(), modules: BTreeMap::new() };
            found.read(&folder.join("src"), &[]);
            found
        };
        folders.into_iter().chain(parts).map(read).collect()
    }

    fn read(&mut self, folder: &Path, parent: &[String]) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_stem().unwrap().to_str().unwrap();
            let module = if matches!(name, "mod" | "lib") { parent.into() } else { [parent, &[name.into()]].concat() };
            if path.is_dir() {
                self.read(&path, &module);
            } else if path.extension().is_some_and(|it| it == "rs") && name != "tests" {
                self.modules.insert(module, tokens(&fs::read_to_string(&path).unwrap()));
            }
        }
    }

    /// The items of its own crate that a module names, as paths from the crate's root.
    fn uses(&self, module: &Module) -> Vec<Module> {
        let (tokens, mut at, mut all) = (&self.modules[module], 0, vec![]);
        while at + 1 < tokens.len() {
            match matches!(&tokens[at][..], "crate" | "super" | "self") && tokens[at + 1] == "::" {
                true => paths(tokens, &mut at, vec![], &mut all),
                false => at += 1,
            }
        }
        let resolve = |path: Module| {
            path.into_iter().fold(module.clone(), |mut whole, part| {
                match &part[..] {
                    "crate" => whole.clear(),
                    "super" => drop(whole.pop()),
                    "self" => {}
                    _ => whole.push(part),
                }
                whole
            })
        };
        all.into_iter().map(resolve).collect()
    }

    /// The module that defines an item, even if it is named through another that imports it.
    fn home(&self, item: &[String]) -> Module {
        let length = (0..=item.len()).rfind(|&length| self.modules.contains_key(&item[..length])).unwrap();
        let module = item[..length].to_vec();
        let is_same = |other: &Module| other.last() == item.get(length) && other[..other.len() - 1] != module;
        self.uses(&module).into_iter().find(is_same).map_or(module, |other| self.home(&other))
    }

    /// Each import, as one between the two modules that have the same parent and hold its ends.
    fn imports(&self) -> BTreeSet<(Module, Module)> {
        let mut imports = BTreeSet::new();
        for from in self.modules.keys() {
            for to in self.uses(from).iter().map(|item| self.home(item)) {
                if let Some(depth) = from.iter().zip(&to).position(|(a, b)| a != b) {
                    imports.insert((from[..=depth].to_vec(), to[..=depth].to_vec()));
                }
            }
        }
        imports
    }
}

#[test]
fn no_import_runs_up_the_layers() {
    let rank = |module: &Module| LAYERS.iter().position(|layer| *layer == module[0]).expect("it is in no layer");
    let imports = Crate::all()[0].imports();
    assert!(imports.contains(&(vec!["session".into()], vec!["steps".into()])));
    let upward: Vec<_> = imports.iter().filter(|(from, to)| rank(from) < rank(to)).collect();
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn no_module_is_in_a_cycle() {
    let mut cycles = vec![];
    for found in Crate::all() {
        // An import can only be in a cycle if another leads to it and another leads on from it.
        let (mut imports, mut count) = (found.imports(), 0);
        while std::mem::replace(&mut count, imports.len()) != imports.len() {
            let all = imports.clone();
            imports.retain(|(from, to)| all.iter().any(|it| it.1 == *from) && all.iter().any(|it| it.0 == *to));
        }
        let folder = found.folder.display();
        cycles.extend(imports.iter().map(|(from, to)| format!("{folder}: {} uses {}", from.join("::"), to.join("::"))));
    }
    assert!(cycles.is_empty(), "{cycles:#?}");
}

#[test]
fn only_its_own_module_extends_a_type() {
    let mut strays = vec![];
    for found in Crate::all() {
        for (module, tokens) in &found.modules {
            for block in tokens.split(|token| token == "impl").skip(1) {
                let head: Vec<_> = block.iter().take_while(|token| *token != "{").collect();
                if head.iter().any(|token| matches!(&token[..], "for" | "(" | ")" | ";" | "-")) {
                    continue;
                }
                let name = head.iter().skip_while(|token| head[0] == "<" && **token != ">").find(|it| **it != ">");
                let import = found.uses(module).into_iter().find(|item| item.last() == name.copied());
                if let Some(item) = import.filter(|item| !module.starts_with(&found.home(item))) {
                    strays.push(format!(
                        "{}: {} extends {}",
                        found.folder.display(),
                        module.join("::"),
                        item.join("::")
                    ));
                }
            }
        }
    }
    assert!(strays.is_empty(), "{strays:#?}");
}
