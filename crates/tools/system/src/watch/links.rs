//! Finds where a path leads, and each link that it passes through on the way.

use std::path::{Path, PathBuf};

use cerune_base::Map;
use cerune_driver::Input;
use cerune_replace::MAX_LINKS;

/// Remembers each folder, since most inputs share theirs.
#[derive(Default)]
pub struct Tracer {
    known: Map<PathBuf, Trace>,
}

#[derive(Clone)]
struct Trace {
    /// Canonical, as far as it exists.
    end: PathBuf,
    /// Each by its name within its canonical folder.
    links: Vec<PathBuf>,
}

impl Tracer {
    /// Adds an input for the place that `path` leads to, which may be missing, and one for each link on the way.
    pub fn add_inputs(&mut self, path: &Path, reader: &Path, inputs: &mut Vec<Input>) {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let Trace { end, links } = self.trace(&path, 0);
        inputs.extend(links.into_iter().chain([end]).map(|path| Input { path, reader: reader.to_owned() }));
    }

    fn trace(&mut self, path: &Path, depth: usize) -> Trace {
        if let Some(known) = self.known.get(path) {
            return known.clone();
        }
        let mut trace = match path.parent() {
            Some(parent) => self.trace(parent, depth),
            None => Trace { end: path.to_owned(), links: Vec::new() },
        };
        match path.file_name() {
            Some(name) => trace.end.push(name),
            None => _ = trace.end.pop(),
        }
        match trace.end.read_link() {
            Ok(target) if depth < MAX_LINKS => {
                let further = self.trace(&trace.end.with_file_name(target), depth + 1);
                trace.links.push(std::mem::replace(&mut trace.end, further.end));
                trace.links.extend(further.links);
                trace.links.sort();
                trace.links.dedup();
            }
            // Events spell a name as the file system does, which may ignore case.
            _ => trace.end = trace.end.canonicalize().unwrap_or(trace.end),
        }
        self.known.insert(path.to_owned(), trace.clone());
        trace
    }
}
