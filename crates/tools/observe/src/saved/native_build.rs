//! The files of `cerune build native`: an executable, and the records of how it was made.

use std::fmt::Write;
use std::path::PathBuf;

use cerune_base::Target;
use cerune_cc::{Build, Foreign, Product};
use cerune_driver::{Error, Result};
use cerune_report::sources_json;
use cerune_system::FileMode;
use object::{Object, ObjectSection, ObjectSymbol};
use serde_json::{Value, json};

use super::bundle::{MANIFEST, SOURCES, stage_files};
use super::folder::{Entry, NewFolder};
use super::origins::origins_json;
use crate::VERSION;
use crate::machine::push_hex;
use crate::observation::Observation;

pub(crate) const SCHEMA: &str = "cerune-native-build-v1";
const OBJECT: &str = "program.o";
const LINK_PLAN: &str = "link-plan.json";
const LINK_RESULT: &str = "link-result.json";
const RUNTIME: &str = "runtime.json";

pub struct NativeBuild<'a> {
    pub observation: &'a Observation<'a>,
    pub includes_sources: bool,
    /// Only recorded, since our own linker does the work.
    pub requested_linker: Option<PathBuf>,
}

impl NativeBuild<'_> {
    /// If the link fails, the records are still written, and say why.
    pub fn write(&self, folder: &NewFolder) -> Result<()> {
        let (compilation, target) = (self.observation.compilation, self.observation.request.target);
        let (name, object) = (self.executable(), compilation.object(target, true)?);
        let (foreign, product) = (&Foreign::default(), Product::Executable);
        let linked = Build { cerune: Some(compilation), foreign, target, product, name }.run();
        let error = linked.as_ref().err().cloned();
        let (status, message) =
            (if error.is_some() { "failed" } else { "success" }, error.as_ref().map(Error::to_string));

        let mut entries = stage_files(self.observation);
        entries.extend([
            Entry::new("program.machine.txt", self.machine_text()),
            Entry::new("program.origins.json", origins_json(self.observation)),
            Entry::new("program.object-map.txt", map_of(&object)?),
            Entry::new(OBJECT, object),
            Entry::json("source-index.json", &self.source_index()),
            Entry::json(RUNTIME, &self.runtime()),
            Entry::json(LINK_PLAN, &self.link_plan()),
            Entry::json(LINK_RESULT, &json!({ "schema": "cerune-link-result-v1", "status": status, "error": message })),
            Entry::new("version.stdout.log", format!("cerune {VERSION}\n")),
            Entry::new("version.stderr.log", ""),
            Entry::json("version.result.json", &step_result(true)),
            Entry::json("link.result.json", &step_result(error.is_none())),
            Entry::new("link.stdout.log", ""),
            Entry::new("link.stderr.log", message.as_ref().map_or(String::new(), |message| format!("{message}\n"))),
        ]);
        entries.extend(self.includes_sources.then(|| Entry::new(SOURCES, sources_json(compilation.sources()))));
        if let Ok(executable) = linked {
            entries.push(Entry::new("program.link.map", map_of(&executable)?));
            entries.push(Entry { mode: FileMode::Executable, ..Entry::new(name, executable) });
        }
        entries.push(Entry::json(MANIFEST, &self.manifest(&entries, status, message)));
        folder.fill(&entries)?;
        error.map_or(Ok(()), Err)
    }

    fn executable(&self) -> &'static str {
        executable_name(self.observation.request.target)
    }

    fn manifest(&self, entries: &[Entry], status: &str, error: Option<String>) -> Value {
        let (request, limits) = (self.observation.request, self.observation.compilation.options.limits);
        let mut artifacts: Vec<_> = entries.iter().map(|entry| &*entry.name).collect();
        artifacts.sort_unstable();
        json!({
            "schema": SCHEMA,
            "status": status,
            "cerune_version": VERSION,
            "route": "native",
            "target": request.target.name(),
            "executable": self.executable(),
            "executed": false,
            "optimization_passes": self.observation.passes(),
            "ssa": request.ssa,
            "string_heap_limit": limits.string_bytes,
            "array_heap_limit": limits.array_bytes,
            "call_depth_limit": limits.call_depth,
            "argument_count_limit": limits.argument_count,
            "argument_byte_limit": limits.argument_bytes,
            "sources_included": self.includes_sources,
            "artifacts": artifacts,
            "link_plan": LINK_PLAN,
            "link_result": LINK_RESULT,
            "runtime_policy": RUNTIME,
            "file_support": self.uses_files(),
            "error": error,
        })
    }

    fn uses_files(&self) -> bool {
        let sources = self.observation.compilation.sources();
        let names = ["std:file", "std:fs", "std:fs::bytes"];
        sources.imported().iter().any(|&file| names.contains(&sources.file(file).name.as_str()))
    }

    /// What origins need of each file, without its text.
    fn source_index(&self) -> Value {
        let sources = self.observation.compilation.sources();
        let files = sources.imported().iter().map(|&file| sources.file(file)).map(|file| {
            let (bytes, line_starts) = (file.text.as_str().len(), file.text.line_starts());
            json!({ "id": file.number, "name": file.relative_name, "bytes": bytes, "line_starts": line_starts })
        });
        json!({ "schema": "cerune-source-index-v1", "files": files.collect::<Value>() })
    }

    fn runtime(&self) -> Value {
        json!({
            "schema": "cerune-runtime-policy-v1",
            "runtime": "compiled-in",
            "uses_files": self.uses_files(),
            "calls_c": self.observation.compilation.calls_c(),
            "stop_exit_status": 1,
        })
    }

    fn link_plan(&self) -> Value {
        json!({
            "schema": "cerune-link-plan-v1",
            "linker": "cerune",
            "requested_linker": self.requested_linker.as_ref().map(|path| path.to_string_lossy()),
            "target": self.observation.request.target.name(),
            "object": OBJECT,
            "output": self.executable(),
        })
    }

    /// The instructions that were linked, each with its offset and its bytes before relocation.
    fn machine_text(&self) -> String {
        let (compilation, target) = (self.observation.compilation, self.observation.request.target);
        let program = compilation.portable();
        let mut out = format!("; Cerune machine code for {target}\n");
        for piece in cerune_native::pieces(target, compilation.native_options(true), &program) {
            _ = writeln!(out, "\n{}:", piece.symbol);
            for row in &piece.rows {
                let (mut bytes, (offset, text)) = (String::new(), (row.bytes.start, &row.text));
                push_hex(&mut bytes, &piece.code.bytes[row.bytes.clone()]);
                _ = match row.origin.map(|node| program.image.numbering.number(node)) {
                    _ if bytes.is_empty() => writeln!(out, "{text}"),
                    Ok(number) => writeln!(out, "  {offset:04x}  {bytes:30} {text:44} ; hir=#{number}"),
                    Err(why) => writeln!(out, "  {offset:04x}  {bytes:30} {text:44} ; synthetic={why}"),
                };
            }
        }
        out
    }
}

pub(crate) fn executable_name(target: Target) -> &'static str {
    if target == Target::Windows { "program.exe" } else { "program" }
}

/// How a step ended that the reference implementation has another program take.
fn step_result(has_succeeded: bool) -> Value {
    json!({ "status": if has_succeeded { "success" } else { "failed" }, "exit_code": u8::from(!has_succeeded) })
}

/// The sections of an object or executable, each with its symbols by rising address.
fn map_of(bytes: &[u8]) -> Result<String> {
    let file = object::File::parse(bytes).map_err(|cause| Error(format!("failed to read our own output: {cause}")))?;
    let mut out = String::from("; address          size  name\n");
    for section in file.sections() {
        _ = writeln!(out, "\n{:016x} {:>8}  {}", section.address(), section.size(), section.name().unwrap_or_default());
        let within = file.symbols().filter(|symbol| symbol.section_index() == Some(section.index()));
        let mut symbols: Vec<_> =
            within.filter_map(|symbol| Some((symbol.address(), symbol.size(), symbol.name().ok()?))).collect();
        symbols.sort_unstable();
        for (address, size, name) in symbols.into_iter().filter(|(.., name)| !name.is_empty()) {
            _ = writeln!(out, "{address:016x} {size:>8}    {name}");
        }
    }
    Ok(out)
}
