//! Where a traced run records its events, and their text: decided once, for MIR and the HIR executor.
//!
//! Probes lie beside a body and add no node to it. So a traced program has the node numbers, the moves and the stops of
//! the untraced one, and each pass keeps the events in order as it does any other effect.
//!
//! Bundled code has none, since the executors do some of it in Rust.

use std::fmt::Write;

use cerune_base::{FuncId, Map, NodeId, NodeRef, Numbering, SourceKind, Span, ValueId};

use crate::{Body, Condition, FunctionKind, Instance, Node, Program, Value};

/// When, relative to a node, a probe acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum When {
    /// Before the root, a statement, or the value of a branch, arm, alternative or block.
    Entering,
    /// On the way past the body of an `If` whose test fails.
    Skipping,
    /// Once the arguments of a `Call` are made.
    Calling,
    /// Once a `Call` is back, or control has fallen off the end of the root.
    Done,
    /// As a `Return` or `Try` leaves the function, with its value made.
    Returning,
}

/// The arguments of [`crate::Raw::Trace`], which are constant strings: the start of an event's line, and its end.
///
/// A probe with no event sets the place of the next one. That is how a function, which records its own `call`, learns
/// where it was called from.
pub type Probe = [ValueId; 2];

pub struct Probes(Map<(NodeId, When), Vec<Probe>>);

impl Probes {
    /// `None` unless the program is traced, and `func` is the user's own.
    #[inline]
    pub fn of(program: &dyn Program, func: FuncId, body: &Body) -> Option<Self> {
        let numbering = program.traced_numbering()?;
        Self::place(program, numbering, program.pool().unspecialized(func), body)
    }

    #[cold]
    fn place(program: &dyn Program, numbering: &Numbering, func: FuncId, body: &Body) -> Option<Self> {
        let is_generated = matches!(program.pool().instance(func), Instance::Entry { .. });
        if is_generated || program.signature(func).source.is_bundled() || !numbering.contains(func) {
            return None;
        }
        let mut placer = Placer { program, numbering, func, body, probes: Map::default() };
        placer.entry_and_exits();
        body.conditions.iter().for_each(|condition| placer.branch(condition));
        for (id, node) in body.nodes.iter() {
            if let Node::Call { func: callee, .. } = *node {
                placer.call(id, program.pool().unspecialized(callee));
            }
        }
        Some(Self(placer.probes))
    }

    pub fn at(&self, node: NodeId, when: When) -> &[Probe] {
        self.0.get(&(node, when)).map_or(&[], Vec::as_slice)
    }
}

/// The two halves of the line of a `stop`, which has no place if the host is blamed.
pub fn stop_event(program: &dyn Program, code: &str, site: Option<NodeRef>) -> [String; 2] {
    let place = site
        .zip(program.traced_numbering())
        .map(|(at, numbering)| place_text(program, numbering, at.func, at.node, program.body(at.func).spans[at.node]));
    let nowhere = || "\"node\":null,\"file\":null,\"start\":null,\"end\":null}\n".to_owned();
    [event_text("stop", "code", &quoted(code)), place.unwrap_or_else(nowhere)]
}

struct Placer<'a> {
    program: &'a dyn Program,
    numbering: &'a Numbering,
    func: FuncId,
    body: &'a Body,
    probes: Map<(NodeId, When), Vec<Probe>>,
}

impl Placer<'_> {
    fn entry_and_exits(&mut self) {
        let (body, kind) = (self.body, self.program.signature(self.func).kind);
        if matches!(kind, FunctionKind::TopLevel | FunctionKind::Default | FunctionKind::Constant) {
            return;
        }
        let start = match self.program.pool().instance(self.func) {
            Instance::Closure(closure) => closure.offset,
            _ => 0,
        };
        let declaration = self.place(NodeId::NONE, Span::new(start, body.spans[body.root].end));
        let [call, leave] = self.call_and_return(self.func);
        self.add(body.root, When::Entering, &call, &declaration);
        self.add(body.root, When::Done, &leave, &declaration);
        for (id, node) in body.nodes.iter() {
            if matches!(node, Node::Return { .. } | Node::Try { .. }) {
                self.add(id, When::Returning, &leave, &self.place(id, body.spans[id]));
            }
        }
    }

    fn branch(&mut self, &Condition { node, span, body, next }: &Condition) {
        let place = self.place(node, span);
        let [taken, untaken] = ["true", "false"].map(|truth| event_text("branch", "taken", truth));
        self.add(body, When::Entering, &taken, &place);
        match next.get() {
            Some(next) => self.add(next, When::Entering, &untaken, &place),
            None => self.add(body, When::Skipping, &untaken, &place),
        }
    }

    fn call(&mut self, node: NodeId, callee: FuncId) {
        let (signature, place) = (self.program.signature(callee), self.place(node, self.body.spans[node]));
        let is_library = signature.source == SourceKind::Standard && !signature.name.as_str().starts_with("builtin_");
        match signature.kind {
            FunctionKind::Default => {}
            FunctionKind::Invoke | FunctionKind::Closure => {
                self.add(node, When::Calling, "", &place);
                // A function of `std:` would leave the place unused.
                self.add(node, When::Done, "", "");
            }
            kind if is_library || kind == FunctionKind::Extern => {
                let [call, leave] = self.call_and_return(callee);
                self.add(node, When::Calling, &call, &place);
                self.add(node, When::Done, &leave, &place);
            }
            _ if signature.source.is_bundled() => {}
            _ => self.add(node, When::Calling, "", &place),
        }
    }

    fn call_and_return(&self, func: FuncId) -> [String; 2] {
        let name = quoted(&self.program.function_name(func));
        ["call", "return"].map(|event| event_text(event, "function", &name))
    }

    fn place(&self, node: NodeId, span: Span) -> String {
        place_text(self.program, self.numbering, self.func, node, span)
    }

    fn add(&mut self, node: NodeId, when: When, event: &str, place: &str) {
        let probe = [event, place].map(|text| self.program.pool().intern_value(Value::String(text.into())));
        self.probes.entry((node, when)).or_default().push(probe);
    }
}

fn event_text(event: &str, key: &str, value: &str) -> String {
    format!("\"event\":\"{event}\",\"{key}\":{value},")
}

/// `node` is `NONE` for an event that no statement or expression stands for.
fn place_text(program: &dyn Program, numbering: &Numbering, func: FuncId, node: NodeId, span: Span) -> String {
    let number = node.get().map_or("null".to_owned(), |node| numbering.number(NodeRef { func, node }).to_string());
    let location = numbering.locate(func, span);
    let (file, Span { start, end }) = (program.file(location.file).number, location.span);
    format!("\"node\":{number},\"file\":{file},\"start\":{start},\"end\":{end}}}\n")
}

/// As a JSON string. The name of a test may hold anything.
fn quoted(text: &str) -> String {
    let mut json = String::from('"');
    for character in text.chars() {
        _ = match character {
            '"' | '\\' => write!(json, "\\{character}"),
            ..' ' => write!(json, "\\u{:04x}", u32::from(character)),
            _ => json.write_char(character),
        };
    }
    json + "\""
}
