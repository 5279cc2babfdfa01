//! Holds the crate's modules to their layers, which also rules out every cycle.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up. A module may use only those in the layers below its own.
const LAYERS: [&str; 6] = ["resolve", "rules", "backend", "assembly", "file", "printer"];

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| *layer == module)
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// Without comments and unit tests.
fn code(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    product.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// The first name of each path in a use tree: `a` and `d` for `{a::{b, c}, d}`.
fn first_names(tree: &str) -> Vec<&str> {
    let name = |at: usize| tree[at..].trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let (mut names, mut depth) = (vec![name(0)], 0);
    for (at, character) in tree.char_indices() {
        match character {
            '{' => depth += 1,
            '}' => depth -= 1,
            _ => {}
        }
        match character {
            _ if depth == 0 => break,
            '{' | ',' if depth == 1 => names.push(name(at + 1)),
            _ => {}
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn a_module_uses_only_the_layers_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = code(&root.join("lib.rs"));
    let reexports = lib.split("pub use ").skip(1).filter_map(|rest| rest.split_once("::"));
    let homes: BTreeMap<_, _> =
        reexports.flat_map(|(home, tree)| first_names(tree).into_iter().map(move |name| (name, home))).collect();
    let (mut uses, mut faults) = (0, Vec::new());
    for path in sources(&root).into_iter().filter(|path| !path.ends_with("lib.rs") && !path.ends_with("tests.rs")) {
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let module = relative.iter().next().unwrap().to_str().unwrap();
        let own = layer(module).unwrap_or_else(|| panic!("give `{module}` a place in LAYERS"));
        let (code, depth) = (code(&path), relative.iter().filter(|part| *part != "mod").count());
        let to_root = "super::".repeat(depth);
        let trees = code.split("crate::").skip(1).chain(code.split(&to_root).skip(1));
        for name in trees.flat_map(first_names) {
            let used = homes.get(name).copied().unwrap_or(name);
            uses += 1;
            if used != module && layer(used).is_none_or(|layer| layer >= own) {
                faults.push(format!("{} uses `{name}`, of `{used}`", relative.display()));
            }
        }
    }
    assert!(uses > 30, "only {uses} uses were found");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
