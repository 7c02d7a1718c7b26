//! Names source text and functions in a way that holds across the compilations of one program for several platforms.

use std::sync::Arc;

use cerune_base::{FileId, FuncId, Map, NodeId, NodeRef, Numbering, SourceFile, Span};
use cerune_driver::Compilation;
use cerune_hir::{FunctionKind, Program};
use cerune_pir::Image;

/// Bytes of one of the [`Files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// A position in [`Files::all`].
    pub file: u32,
    pub span: Span,
}

/// Every source file: first those of the observed compilation, and then the runtime's modules for other platforms.
#[derive(Clone, Default)]
pub struct Files {
    all: Vec<SourceFile>,
}

impl Files {
    pub fn all(&self) -> &[SourceFile] {
        &self.all
    }

    pub fn of(&self, place: Place) -> &SourceFile {
        &self.all[place.file as usize]
    }

    /// Takes in the files of `compilation` that are not here yet.
    pub(crate) fn admit<'a>(&mut self, compilation: &'a Compilation) -> Locator<'a> {
        let known: Map<_, _> =
            self.all.iter().zip(0..).map(|(file, position)| (file.relative_name.clone(), position)).collect();
        let (sources, mut positions) = (compilation.sources(), Map::default());
        for &id in sources.all() {
            let file = sources.file(id);
            let is_same = |&position: &u32| self.all[position as usize].text.as_str() == file.text.as_str();
            let position = known.get(&file.relative_name).copied().filter(is_same).unwrap_or_else(|| {
                // Numbers count from 1, but for an entry that is anonymous.
                let number = if self.all.is_empty() { file.number } else { self.all.len() as u32 + 1 };
                self.all.push(SourceFile { number, ..file.clone() });
                self.all.len() as u32 - 1
            });
            positions.insert(id, position);
        }
        Locator { compilation, positions }
    }
}

/// A function, as it is known in every listing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub name: Arc<str>,
    /// Of its declaration. Glue and the back end's routines have none.
    pub place: Option<Place>,
}

/// Finds the places of one compilation's nodes and functions.
pub struct Locator<'a> {
    pub compilation: &'a Compilation,
    positions: Map<FileId, u32>,
}

impl Locator<'_> {
    pub fn position(&self, file: FileId) -> u32 {
        self.positions[&file]
    }

    pub fn node(&self, at: NodeRef) -> Place {
        let location = self.compilation.locate(at);
        Place { file: self.position(location.file), span: location.span }
    }

    /// The place of each node, by its number.
    pub fn nodes(&self, numbering: &Numbering) -> Vec<Place> {
        let unit = self.compilation.unit();
        let defined = numbering.functions().iter().filter(|&&func| unit.signature(func).kind != FunctionKind::Extern);
        let of_function = |&func| {
            (0..unit.body(func).nodes.len() as u32).map(move |node| self.node(NodeRef { func, node: NodeId(node) }))
        };
        defined.flat_map(of_function).collect()
    }

    /// For a function that is not glue.
    pub fn declared(&self, func: FuncId) -> Subject {
        let unit = self.compilation.unit();
        let (signature, start) = (unit.signature(func), unit.start(func));
        let length = match signature.kind {
            FunctionKind::Extern => 0,
            _ => unit.body(func).spans[unit.body(func).root].end,
        };
        let place = Place { file: self.position(signature.file), span: Span::new(start, start + length) };
        let name = unit.function_name(func);
        let name = if signature.kind == FunctionKind::Test { format!("test {name:?}") } else { name };
        Subject { name: name.into(), place: Some(place) }
    }

    /// In the order of [`Image::functions`].
    pub fn subjects(&self, image: &Image) -> Vec<Subject> {
        let subject = |info: &cerune_pir::FunctionInfo| match image.numbering.contains(info.id) {
            true => self.declared(info.id),
            false => Subject { name: info.name.as_str().into(), place: None },
        };
        image.functions.iter().map(subject).collect()
    }
}
