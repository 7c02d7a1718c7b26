//! An executable or library to be made, whether a command line or a manifest asks for it.

use std::path::{Path, PathBuf};

use cerune::opt::Consumer;
use cerune::{
    Build, Compilation, EntryKind, Error, FileMode, Foreign, Keeps, Options, Package, Product, Standby, bindings,
    guard, scratch_folder, write_file,
};
use cerune_base::{Platform, System, Target};

use crate::cli::{Done, fail};

#[derive(Clone, Debug)]
pub struct Order {
    /// `None` if it is all C.
    pub options: Option<Options>,
    pub foreign: Foreign,
    pub product: Product,
    /// `None` for a machine that we have no back end for, which is served by way of C.
    pub target: Option<Target>,
    pub output: PathBuf,
    /// The user did not name the output, and so may not know what lies there.
    pub has_default_name: bool,
    /// Packages whose C the target cannot link, so that the product must do without it.
    pub unlinkable: Vec<Package>,
}

/// A file that goes beside a library.
#[derive(PartialEq, Eq)]
pub enum Companion {
    Header,
    Loader,
    Types,
}

impl Order {
    /// Completes `options` for the product.
    pub fn new(
        options: Options,
        entry: Option<PathBuf>,
        mut foreign: Foreign,
        product: Product,
        target: Option<Target>,
        output: PathBuf,
    ) -> Done<Self> {
        let is_native = target.is_some_and(|target| target != Target::Wasi);
        match target {
            None if product != Product::Executable => {
                return fail("there is no back end for this machine: name one with `--target`");
            }
            Some(Target::Wasi) if foreign.linker.is_some() => return fail("`--linker` is for native code"),
            Some(Target::Wasi) if !foreign.is_empty() => {
                let name = output.file_name().unwrap_or_default().display();
                return fail(format!("{name} has C in it, which cannot be linked for {}", Target::Wasi));
            }
            Some(Target::Wasi) if options.debug => return fail("`-g` is for native code"),
            _ => {}
        }
        let entry_kind = match product {
            Product::Executable if foreign.files.is_empty() => EntryKind::Program,
            Product::Executable => EntryKind::Linkable,
            _ => EntryKind::Library,
        };
        let levels = [(options.optimize, "-O2"), (options.debug, "-g")];
        foreign.c_flags.splice(0..0, levels.into_iter().filter(|level| level.0).map(|level| level.1.into()));
        let platform = Some(target.map_or(Platform::Hosted, Target::platform));
        let options = entry.map(|entry| Options {
            entry,
            platform,
            entry_kind,
            is_native,
            is_c: target.is_none(),
            keeps: Keeps::Least,
            ..options
        });
        Ok(Self { options, foreign, product, target, output, has_default_name: false, unlinkable: Vec::new() })
    }

    /// As [`Self::save`], for a caller that needs no bytes. A Linux executable without C is written as it is linked.
    pub fn deliver(&self, standby: &Standby, compilation: Option<&Compilation>) -> Done {
        let can_stream =
            self.product == Product::Executable && self.foreign.is_empty() && !cerune::is_stream(&self.output);
        let linux = self.target.filter(|target| can_stream && target.system() == System::Linux);
        let Some((alone, target)) = compilation.filter(|compilation| !compilation.calls_c()).zip(linux) else {
            return self.save(standby, compilation).map(drop);
        };
        cerune_project::guard(alone, &self.output)?;
        self.guard_output()?;
        Ok(standby.stream(&self.output, &alone.timer, |write_at| alone.stream_executable(target, write_at))?)
    }

    /// Writes the product and what belongs beside it, and gives each file's path and bytes.
    pub fn save(&self, standby: &Standby, compilation: Option<&Compilation>) -> Done<Vec<(PathBuf, Vec<u8>)>> {
        let name = self.output.file_name().unwrap_or_default().to_string_lossy();
        let mut files = vec![(self.output.clone(), self.make(compilation, &name)?)];
        if let Some(library) = compilation {
            for (path, kind) in self.companions() {
                self.check_room(&path)?;
                let text = match kind {
                    Companion::Header => bindings::c_header(library),
                    Companion::Loader => bindings::javascript_loader(library, &name),
                    Companion::Types => bindings::javascript_types(library),
                };
                files.push((path, text.into_bytes()));
            }
        }
        let runs = matches!(self.product, Product::Executable | Product::SharedLibrary);
        let libraries = if runs { self.foreign.library_paths() } else { Vec::new() };
        for (path, _) in &files {
            compilation.map(|compilation| cerune_project::guard(compilation, path)).transpose()?;
            guard(path, self.foreign.files.iter().chain(&libraries))?;
        }
        self.guard_output()?;
        for (path, bytes) in &files {
            let mode = if runs && *path == self.output { FileMode::Executable } else { FileMode::Data };
            let write = || standby.save(path, bytes, mode);
            compilation.map_or_else(write, |compilation| compilation.timer.stage("write", write))?;
        }
        Ok(files)
    }

    /// Fails if the product would replace a file that someone wrote.
    fn guard_output(&self) -> Result<(), Error> {
        if !cerune::holds_other_than_a_product(&self.output) {
            return Ok(());
        }
        guard(&self.output, self.foreign.included_files())?;
        cerune::guard_other_sources(&self.output, true)?;
        if self.has_default_name { cerune::guard_default_name(&self.output) } else { Ok(()) }
    }

    fn make(&self, cerune: Option<&Compilation>, name: &str) -> Done<Vec<u8>> {
        let library = cerune.filter(|cerune| cerune.options.entry_kind == EntryKind::Library);
        if let Some(empty) = library.filter(|library| library.unit().exports().is_empty()) {
            return fail(format!(
                "{} has no `export fn` to make {name} of; `--export` chooses `pub fn`s",
                empty.options.entry.display()
            ));
        }
        let needs = |package: &&Package| {
            cerune.is_some_and(|cerune| {
                cerune.calls_c() && cerune.sources().paths().any(|path| path.starts_with(&package.folder))
            })
        };
        if let Some(Package { name: package, .. }) = self.unlinkable.iter().find(needs) {
            return fail(format!("{name} uses the package `{package}`, whose C cannot be linked for {}", Target::Wasi));
        }
        Ok(match (self.target, cerune) {
            (Some(Target::Wasi), Some(cerune)) => {
                let options =
                    cerune_emit::Options { hides_memory: !cerune.options.exports.is_empty(), ..Default::default() };
                cerune_emit::wasm(&cerune.portable_for(Consumer::Compiler), options).map_err(Error)?
            }
            (Some(target), _) => Build { cerune, foreign: &self.foreign, target, product: self.product, name }.run()?,
            (None, _) => self.by_way_of_c(cerune)?,
        })
    }

    fn by_way_of_c(&self, cerune: Option<&Compilation>) -> Result<Vec<u8>, Error> {
        let (scratch, compiler) = (scratch_folder()?, self.foreign.compiler());
        let mut command = compiler.command();
        if let Some(cerune) = cerune {
            let source = scratch.path().join("program.c");
            write_file(
                &source,
                cerune_emit::c(&cerune.portable_for(Consumer::Compiler), Default::default()).as_bytes(),
                FileMode::Data,
            )?;
            command.arg(source);
        }
        command.args(&self.foreign.c_flags).args(self.foreign.files.iter().map(|path| cerune::as_operand(path)));
        compiler.produce(self.foreign.with_libraries(command, true), "program.exe")
    }

    /// What belongs beside a library, unless that goes to a device or a pipe.
    pub fn companions(&self) -> Vec<(PathBuf, Companion)> {
        if self.product == Product::Executable || cerune::is_stream(&self.output) {
            return Vec::new();
        }
        let stem = self.output.file_stem().unwrap_or_default().to_string_lossy();
        let beside = |stem: &str, extension: &str| self.output.with_file_name(format!("{stem}.{extension}"));
        match self.target {
            Some(Target::Wasi) => {
                vec![(beside(&stem, "js"), Companion::Loader), (beside(&stem, "d.ts"), Companion::Types)]
            }
            Some(target) if target.system() != System::Windows && self.product != Product::Object => {
                let name = stem.strip_prefix("lib").filter(|rest| !rest.is_empty()).unwrap_or(&stem);
                vec![(beside(name, "h"), Companion::Header)]
            }
            _ => vec![(beside(&stem, "h"), Companion::Header)],
        }
    }

    /// A companion replaces neither the product, nor a file that someone else wrote.
    fn check_room(&self, companion: &Path) -> Done {
        let is_anothers =
            |old: Vec<u8>| !old.is_empty() && !String::from_utf8_lossy(&old).contains("Written by cerune");
        let shown = companion.display();
        if companion == self.output {
            fail(format!("{shown} is the name of the file that goes beside the library; name another output"))
        } else if std::fs::read(companion).is_ok_and(is_anothers) {
            fail(format!("{shown} is in the way, and cerune did not write it; move it, or name another output"))
        } else {
            Ok(())
        }
    }
}
