//! Makes an executable or a library from Cerune, from C, or from both. The C files compile while the Cerune does.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use cerune_base::{System, Target};
use cerune_link::mixed::{self, Input, Output};
use cerune_native as native;
use cerune_system::{FileMode, Watched, read_file, scratch_folder, write_file};
use rayon::prelude::*;

use crate::c_compiler::as_operand;
use crate::libraries::Libraries;
use crate::{CCompiler, Compilation, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Executable,
    Object,
    StaticLibrary,
    SharedLibrary,
}

impl Product {
    /// What the platform's tools expect a product called `name` to be.
    pub fn file_name(self, name: &std::ffi::OsStr, target: Target) -> PathBuf {
        let (before, after) = match (self, target.system()) {
            (_, System::Wasi) => ("", ".wasm"),
            (Self::Executable, System::Windows) => ("", ".exe"),
            (Self::Object, System::Windows) => ("", ".obj"),
            (Self::StaticLibrary, System::Windows) => ("", ".lib"),
            (Self::SharedLibrary, System::Windows) => ("", ".dll"),
            (Self::SharedLibrary, System::Darwin) => ("lib", ".dylib"),
            (Self::Executable, _) => ("", ""),
            (Self::Object, _) => ("", ".o"),
            (Self::StaticLibrary, _) => ("lib", ".a"),
            (Self::SharedLibrary, _) => ("lib", ".so"),
        };
        [before.as_ref(), name, after.as_ref()].into_iter().collect::<OsString>().into()
    }
}

/// All of a product that is not Cerune.
#[derive(Clone, Debug, Default)]
pub struct Foreign {
    /// C sources, objects, archives and shared libraries.
    pub files: Vec<PathBuf>,
    pub c_flags: Vec<OsString>,
    /// As for `-l` and `-L`.
    pub libraries: Vec<String>,
    pub library_folders: Vec<PathBuf>,
    /// Links in place of our own linker, and compiles the C too.
    pub linker: Option<CCompiler>,
}

/// One product to make.
pub struct Build<'a> {
    /// `None` for a product that is all C.
    pub cerune: Option<&'a Compilation>,
    pub foreign: &'a Foreign,
    pub target: Target,
    pub product: Product,
    /// The product's file name, which a shared library holds.
    pub name: &'a str,
}

/// A file for the link, by the name that messages give it.
type Named = (PathBuf, Vec<u8>);

impl Foreign {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.libraries.is_empty() && self.linker.is_none()
    }

    pub fn compiler(&self) -> CCompiler {
        self.linker.clone().unwrap_or_else(CCompiler::for_c)
    }

    pub fn is_source(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == "c")
    }

    /// Ends a C compiler's link line.
    pub fn with_libraries(&self, mut command: Command, needs_libm: bool) -> Command {
        command.args(self.library_folders.iter().flat_map(|folder| ["-L".into(), as_operand(folder)]));
        command.args(self.libraries.iter().map(|name| format!("-l{name}"))).args(needs_libm.then_some("-lm"));
        command
    }

    /// The files and libraries that a link would read, so far as they can be found.
    pub fn linked_files(&self) -> Vec<Named> {
        let libraries = Libraries::find(&self.libraries, &self.library_folders).map_or(Vec::new(), |found| found.files);
        self.files.iter().filter_map(|path| Some((path.clone(), read_file(path).ok()?))).chain(libraries).collect()
    }

    /// Where the libraries are, if any is named and all can be found.
    pub fn library_paths(&self) -> Vec<PathBuf> {
        if self.libraries.is_empty() {
            return Vec::new();
        }
        let found = Libraries::find(&self.libraries, &self.library_folders).map_or(Vec::new(), |found| found.files);
        found.into_iter().map(|(path, _)| path).collect()
    }

    /// What the C sources include, so far as they can be preprocessed.
    pub fn included_files(&self) -> Vec<PathBuf> {
        let compiler = self.compiler();
        let sources = self.files.par_iter().with_max_len(1).filter(|path| Self::is_source(path));
        sources
            .filter_map(|path| compiler.preprocess(path, &self.c_flags).ok())
            .flat_map_iter(|found| found.files)
            .collect()
    }

    /// Adds the files of a build whose sources have these `included`, and the folders where a header could hide one.
    pub fn watch(&self, included: Vec<PathBuf>, watched: &mut Watched) {
        let includers = self.files.iter().filter(|path| Self::is_source(path)).chain(&included);
        let beside = includers.filter_map(|path| Some(Path::new(".").join(path.parent()?)));
        watched.searched.extend(beside.chain(self.include_folders()).map(|folder| (folder, "h")));
        watched.files.extend(self.files.iter().cloned().chain(included).chain(self.library_paths()));
    }

    fn include_folders(&self) -> Vec<PathBuf> {
        let (mut folders, mut words) = (Vec::new(), self.c_flags.iter());
        while let Some(word) = words.next() {
            let word = word.to_string_lossy();
            match ["-I", "-iquote", "-isystem"].iter().find_map(|flag| word.strip_prefix(flag)) {
                Some("") => folders.extend(words.next().map(PathBuf::from)),
                Some(joined) => folders.push(joined.into()),
                None => {}
            }
        }
        folders
    }

    fn objects(&self) -> Result<Vec<Named>> {
        let compiler = self.compiler();
        let object = |path: &PathBuf| {
            if Self::is_source(path) { compiler.compile(path, &self.c_flags) } else { read_file(path) }
        };
        let objects: Vec<_> =
            self.files.par_iter().with_max_len(1).map(|path| Ok((path.clone(), object(path)?))).collect();
        objects.into_iter().collect()
    }
}

impl Build<'_> {
    pub fn run(&self) -> Result<Vec<u8>> {
        let Self { foreign, target, product, name, .. } = *self;
        // On macOS all of C's library is in the one that every executable loads.
        let needs_library = |cerune: &Compilation| cerune.calls_c() && target.system() != System::Darwin;
        let alone = self.cerune.filter(|cerune| foreign.is_empty() && !needs_library(cerune));
        let is_loaded = matches!(product, Product::Executable | Product::SharedLibrary);
        if is_loaded && target.system() == System::Freestanding {
            return Err(Error(format!(
                "{target} has no system to load {name}; `emit-obj` makes an object for your own start-up code to call"
            )));
        }
        match (product, alone, self.cerune) {
            (Product::Executable, Some(cerune), _) => return cerune.executable(target),
            (Product::SharedLibrary, Some(cerune), _) if target == Target::Windows => {
                return cerune.link(target, native::Output::WindowsLibrary(name), false);
            }
            (Product::Object, _, Some(cerune)) => return cerune.object(target, false),
            _ => {}
        }
        let is_ours = product == Product::StaticLibrary || target == Target::Linux;
        let has_own_cc = !is_ours && Some(target) == Target::HOST && target.system() != System::Windows;
        let linker = foreign.linker.clone().or_else(|| has_own_cc.then(CCompiler::for_c));
        if linker.is_none() && !is_ours {
            return Err(Error(format!(
                "our linker takes C only on x86-64 Linux; for {}, `--linker CC` hands the link to a C compiler",
                target
            )));
        }

        let (ours, theirs) =
            rayon::join(|| self.cerune.map(|cerune| cerune.object(target, false)).transpose(), || foreign.objects());
        let objects: Vec<_> = ours?.map(|bytes| ("cerune.o".into(), bytes)).into_iter().chain(theirs?).collect();
        match (product, &linker) {
            (Product::StaticLibrary, _) => Ok(cerune_link::archive::archive(&inputs(&objects), target.system())?),
            (_, Some(linker)) => self.hand_over(linker, &objects),
            (_, None) => {
                let libraries = Libraries::find(&foreign.libraries, &foreign.library_folders)?;
                let output = if product == Product::Executable { Output::Executable } else { Output::Shared(name) };
                Ok(mixed::link(&[inputs(&objects), inputs(&libraries.files)].concat(), output)?)
            }
        }
    }

    fn hand_over(&self, linker: &CCompiler, objects: &[Named]) -> Result<Vec<u8>> {
        let (scratch, mut command) = (scratch_folder()?, linker.command());
        for (number, (path, bytes)) in objects.iter().enumerate() {
            if Foreign::is_source(path) || number == 0 && self.cerune.is_some() {
                let copy = scratch.path().join(format!("{number}.o"));
                write_file(&copy, bytes, FileMode::Data)?;
                command.arg(copy);
            } else {
                command.arg(as_operand(path));
            }
        }
        if self.product == Product::SharedLibrary {
            command.arg("-shared");
            // Its users would otherwise look for it in the scratch folder.
            if self.target.system() == System::Darwin {
                command.args(["-install_name", &format!("@rpath/{}", self.name)]);
            }
        }
        let command = self.foreign.with_libraries(command, self.target.system() == System::Linux);
        // Some compilers add `.exe` to a name that has no extension.
        linker.produce(command, if self.product == Product::Executable { "program.exe" } else { self.name })
    }
}

fn inputs(files: &[Named]) -> Vec<Input<'_>> {
    files.iter().map(|(path, bytes)| Input { name: path.display().to_string(), bytes }).collect()
}
