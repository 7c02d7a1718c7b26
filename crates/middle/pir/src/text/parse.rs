//! Reads the text that [`crate::Printer`] writes, a line at a time.
//!
//! Text written by hand may leave out the image's lines, all origins, and the numbers of named variables and slots.
//! A function with no `nodes` line then gets a node for each instruction.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use cerune_base::{FileId, FuncId, Id, Map, Numbering, Platform, StopCode, Symbol};

use crate::{
    Address, BinaryOp, BlockId, CheckedOp, Cond, Data, DataId, Extern, Function, FunctionInfo, Guard, Image, Inlined,
    Inst, Operand, Origin, ParamKind, Program, Region, Slot, SlotId, Synthetic, TAG_HOLDER, Test, Ty, UnaryOp, Var,
    Variable,
};

#[derive(Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

/// The result is not verified.
pub fn parse(text: &str) -> Result<Program, ParseError> {
    let mut parser = Parser::default();
    let lines = || text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with(';'));
    for step in [Parser::declare, Parser::line] {
        for (rest, line) in lines() {
            step(&mut parser, &mut Words { rest }).map_err(|message| ParseError { line, message })?;
        }
    }
    parser.finish().map_err(|message| ParseError { line: text.lines().count(), message })
}

pub(super) type Parsed<T> = Result<T, String>;

/// Numbers of variables, blocks and nodes size tables, so they are bounded.
const MAX_ID: u32 = 1 << 24;

/// What is left of a line.
#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    rest: &'a str,
}

impl<'a> Words<'a> {
    /// A mark of punctuation, a word, or a quotation with its sigil. Empty at the end of the line.
    pub(super) fn next(&mut self) -> &'a str {
        let is_mark = |c: char| ",()[]{}=;:".contains(c);
        let (mut is_quoted, mut is_escaped) = (false, false);
        let end = self.rest.find(|c: char| {
            is_quoted ^= c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            !is_quoted && (c == ' ' || is_mark(c))
        });
        let (word, rest) = self.rest.split_at(end.map_or(self.rest.len(), |end| end.max(1)));
        self.rest = rest.trim_start();
        word
    }

    fn peek(mut self) -> &'a str {
        self.next()
    }

    pub(super) fn eat(&mut self, word: &str) -> bool {
        let is_next = self.peek() == word;
        if is_next {
            self.next();
        }
        is_next
    }

    pub(super) fn expect(&mut self, word: &str) -> Parsed<&mut Self> {
        if self.eat(word) { Ok(self) } else { Err(format!("expected `{word}`, found `{}`", self.peek())) }
    }

    fn read<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let word = self.next();
        read(word).ok_or_else(|| format!("expected {what}, found `{word}`"))
    }

    pub(super) fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.read("a number", |word| word.parse().ok())
    }

    pub(super) fn id(&mut self, prefix: &str) -> Parsed<u32> {
        let read = |word: &str| word.strip_prefix(prefix)?.parse().ok().filter(|&id| id < MAX_ID);
        self.read(&format!("`{prefix}N`"), read)
    }

    fn name(&mut self, sigil: &str) -> Parsed<String> {
        self.read("a name", |word| String::from_utf8(unquote(word.strip_prefix(sigil)?)?).ok())
    }

    pub(super) fn ty(&mut self) -> Parsed<Ty> {
        self.read("a type", Ty::from_name)
    }

    fn result(&mut self) -> Parsed<Option<Ty>> {
        self.eat("->").then(|| self.ty()).transpose()
    }

    fn stop_code(&mut self) -> Parsed<StopCode> {
        self.read("a stop code", StopCode::from_name)
    }

    pub(super) fn region(&mut self) -> Parsed<Region> {
        match self.next() {
            "raw" => Ok(Region::Any),
            "bytes" => Ok(Region::Bytes),
            "length" => Ok(Region::Length),
            "value" => Ok(Region::Value { field: 0 }),
            "element" => Ok(Region::ELEMENT),
            "tag" => Ok(Region::Value { field: TAG_HOLDER }),
            "field" => Ok(Region::Value { field: self.number::<u8>()?.wrapping_add(1) }),
            word => Err(format!("expected a region, found `{word}`")),
        }
    }

    fn list<T>(&mut self, [open, close]: [&str; 2], mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        self.expect(open)?;
        while !self.eat(close) {
            items.push(item(if items.is_empty() { self } else { self.expect(",")? })?);
        }
        Ok(items)
    }
}

/// Undoes `escape_ascii`.
fn unquote(word: &str) -> Option<Vec<u8>> {
    let Some(quoted) = word.strip_prefix('"') else { return Some(word.into()) };
    let (mut bytes, mut rest) = (Vec::new(), quoted.strip_suffix('"')?);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (byte, length) = match escape.bytes().next()? {
            b'x' => (u8::from_str_radix(escape.get(1..3)?, 16).ok()?, 3),
            b'n' => (b'\n', 1),
            b'r' => (b'\r', 1),
            b't' => (b'\t', 1),
            other => (other, 1),
        };
        bytes.extend(plain.bytes().chain([byte]));
        rest = escape.get(length..)?;
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}

/// Splits `name.7` or `7`.
fn name_and_number(text: &str) -> (Option<Symbol>, Option<u32>) {
    let (name, number) = text.rsplit_once('.').map_or((None, text), |(name, number)| (Some(name), number));
    match number.parse() {
        Ok(number) if number < MAX_ID => (name.map(Symbol::intern), Some(number)),
        _ => (Some(Symbol::intern(text)), None),
    }
}

#[derive(Default)]
struct Parser {
    infos: Vec<FunctionInfo>,
    function_ids: Map<String, FuncId>,
    data_ids: Map<String, DataId>,
    /// The function and node count of each body, by its first node.
    bodies: BTreeMap<u32, (FuncId, u32)>,
    /// Bodies that are only seen inlined get ids after those of the functions.
    inlined_only: u32,
    platform: Option<Platform>,
    entry: Option<FuncId>,
    stop: Option<FuncId>,
    send_early: Option<FuncId>,
    data: Vec<Data>,
    functions: Vec<Function>,
    open: Option<Open>,
}

/// The function being read.
struct Open {
    function: Function,
    vars: Map<String, Var>,
    slots: Map<String, SlotId>,
    /// The first node of its own body, then of each one inlined.
    first_nodes: Vec<u32>,
}

impl Parser {
    /// The first pass, so that a name may be used before its line.
    fn declare(&mut self, words: &mut Words) -> Parsed<()> {
        match words.next() {
            "fn" => {
                let (id, name) = (FuncId::new(self.infos.len()), words.name("@")?);
                self.function_ids.insert(name.clone(), id);
                self.infos.push(FunctionInfo { id, name, export: None });
            }
            "data" => {
                let id = DataId::new(self.data_ids.len() + 2);
                self.data_ids.insert(words.name("&")?, id);
            }
            "nodes" => {
                let id = self.infos.last().ok_or("`nodes` belongs in a function")?.id;
                if let (first, count @ 1..) = (words.id("#")?, words.id("")?) {
                    self.bodies.insert(first, (id, count));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn line(&mut self, words: &mut Words) -> Parsed<()> {
        match self.open.take() {
            Some(open) if words.eat("}") => self.functions.push(open.function),
            Some(mut open) => {
                self.function_line(&mut open, words)?;
                self.open = Some(open);
            }
            None => self.image_line(words)?,
        }
        words.expect("").map(drop).map_err(|_| format!("unexpected `{}`", words.peek()))
    }

    fn finish(self) -> Parsed<Program> {
        if self.open.is_some() || self.functions.is_empty() {
            return Err("expected a whole function".into());
        }
        let mut numbering = Numbering::default();
        let (mut next_node, mut filler) = (0, FuncId(self.infos.len() as u32 + self.inlined_only));
        for (&first, &(func, count)) in &self.bodies {
            numbering.push(filler, first.checked_sub(next_node).ok_or("bodies overlap")? as usize, FileId(0), 0);
            numbering.push(func, count as usize, FileId(0), 0);
            (next_node, filler) = (first + count, FuncId(filler.0 + 1));
        }
        for function in &self.functions {
            if !numbering.contains(function.id) && function.origin_count > 0 {
                numbering.push(function.id, function.origin_count as usize, FileId(0), 0);
            }
        }
        let (platform, stop) = (self.platform.unwrap_or(Platform::ALL[0]), self.stop.unwrap_or(FuncId(0)));
        let mut image = Image::new(platform, self.infos, self.data, self.entry, stop, numbering);
        image.send_early = self.send_early;
        Ok(Program { functions: self.functions, image })
    }

    fn func(&self, words: &mut Words) -> Parsed<FuncId> {
        let name = words.name("@")?;
        self.function_ids.get(&name).copied().ok_or_else(|| format!("there is no function `{name}`"))
    }

    fn data_id(&self, words: &mut Words) -> Parsed<DataId> {
        match words.name("&")?.as_str() {
            "state" => Ok(DataId::STATE),
            "sites" => Ok(DataId::SITE_TABLE),
            name => self.data_ids.get(name).copied().ok_or_else(|| format!("there is no data `{name}`")),
        }
    }

    fn image_line(&mut self, words: &mut Words) -> Parsed<()> {
        match words.next() {
            "platform" => self.platform = Some(words.read("a platform", Platform::from_name)?),
            "entry" => self.entry = Some(self.func(words)?),
            "send_early" => self.send_early = Some(self.func(words)?),
            "stop" => self.stop = Some(self.func(words)?),
            "data" => {
                let (id, size, bytes) = (self.data_id(words)?, words.number()?, words.read("bytes", unquote)?);
                let mut pointers = Vec::new();
                while words.eat(",") {
                    pointers.push((words.number()?, self.data_id(words.expect(":")?)?));
                }
                self.data.push(Data { id, size, bytes, pointers });
            }
            "fn" => self.open = Some(self.head(words)?),
            word => return Err(format!("unexpected `{word}`")),
        }
        Ok(())
    }

    fn head(&mut self, words: &mut Words) -> Parsed<Open> {
        let function = Function::new(self.func(words)?);
        let mut open = Open { function, vars: Map::default(), slots: Map::default(), first_nodes: Vec::new() };
        open.function.params = words.list(["(", ")"], |words| {
            open.declaration(words)?;
            Ok(match () {
                () if words.eat("borrowed") => ParamKind::Borrowed,
                () if words.eat("readonly") => ParamKind::ReadOnly { size: words.number()? },
                () if words.eat("exclusive") => ParamKind::Exclusive { size: words.number()? },
                () => ParamKind::Plain,
            })
        })?;
        let function = &mut open.function;
        (function.result, function.is_bundled, function.is_ssa) =
            (words.result()?, words.eat("bundled"), words.eat("ssa"));
        (function.is_allocator, function.fills_room) = (words.eat("allocator"), words.eat("fills_room"));
        if words.eat("export") {
            self.infos[function.id.index()].export = Some(Symbol::intern(&words.name("")?));
        }
        words.expect("{")?;
        Ok(open)
    }

    fn function_line(&mut self, open: &mut Open, words: &mut Words) -> Parsed<()> {
        if words.eat("nodes") {
            open.first_nodes.push(words.id("#")?);
            open.function.origin_count = words.id("")?;
        } else if words.eat("inlined") {
            let (_, first_node, count) = (words.id("")?, words.id("#")?, words.id("")?);
            let unseen = FuncId(self.infos.len() as u32 + self.inlined_only);
            let func = self.bodies.entry(first_node).or_insert((unseen, count)).0;
            self.inlined_only += u32::from(func == unseen);
            let (is_bundled, call) = (words.eat("bundled"), open.origin(words)?);
            open.function.inlined.push(Inlined { first: Origin(open.function.origin_count), func, is_bundled, call });
            open.function.origin_count = open.function.origin_count.saturating_add(count).min(MAX_ID);
            open.first_nodes.push(first_node);
        } else if words.eat("stack_check") {
            open.function.stack_check = Some(open.origin(words)?);
        } else if words.eat("slot") {
            let text = words.name("$")?;
            let slot = open.function.slots.push(Slot { name: name_and_number(&text).0, size: words.number()? });
            open.slots.insert(text, slot);
        } else if words.eat("extern") {
            let name = Symbol::intern(&words.name("")?);
            let listed = words.list(["(", ")"], |words| (!words.eat("...")).then(|| words.ty()).transpose())?;
            let fixed = listed.iter().position(Option::is_none).map(|fixed| fixed as u32);
            let params = listed.into_iter().flatten().collect();
            open.function.externs.push(Extern { name, params, fixed, result: words.result()?, kernel: None });
        } else if words.eat("lanes") {
            let callee = open.function.externs.last_mut().ok_or("`lanes` belongs after an `extern`")?;
            super::vector::parse_line(std::sync::Arc::make_mut(callee.kernel.get_or_insert_default()), words)?;
        } else {
            let inst = InstParser { parser: self, open, words }.inst()?;
            let origin = open.origin(words)?;
            open.function.push(inst, origin);
        }
        Ok(())
    }
}

impl Open {
    fn var(&mut self, words: &mut Words) -> Parsed<Var> {
        let vars = &mut self.function.vars;
        Ok(*self.vars.entry(words.name("%")?).or_insert_with_key(|text| {
            let (name, number) = name_and_number(text);
            let var = number.map_or(vars.next_id(), Var);
            vars.rows.resize(vars.len().max(var.index() + 1), Variable { ty: Ty::I64, name: None });
            vars[var].name = name;
            var
        }))
    }

    fn declaration(&mut self, words: &mut Words) -> Parsed<Var> {
        let var = self.var(words)?;
        self.function.vars[var].ty = words.expect(":")?.ty()?;
        Ok(var)
    }

    fn block(&mut self, words: &mut Words) -> Parsed<BlockId> {
        let block = words.id("b")?;
        self.function.block_count = self.function.block_count.max(block + 1);
        Ok(BlockId(block))
    }

    fn origin(&mut self, words: &mut Words) -> Parsed<Origin> {
        if self.first_nodes.is_empty() && words.peek() != ";" {
            self.function.origin_count += 1;
            return Ok(Origin(self.function.origin_count - 1));
        }
        if words.expect(";")?.eat("synthetic") {
            return Ok(Origin::synthetic(words.expect("=")?.read("a reason", Synthetic::from_name)?));
        }
        let number = words.expect("hir")?.expect("=")?.id("#")?;
        let body = if words.eat("in") { words.expect("=")?.id("")? as usize + 1 } else { 0 };
        let node = self.first_nodes.get(body).and_then(|&first| number.checked_sub(first));
        let first = body.checked_sub(1).and_then(|index| self.function.inlined.get(index)).map_or(0, |row| row.first.0);
        Ok(Origin(first + node.ok_or("the node lies in no body")?))
    }
}

struct InstParser<'a, 'text> {
    parser: &'a Parser,
    open: &'a mut Open,
    words: &'a mut Words<'text>,
}

impl InstParser<'_, '_> {
    fn after(&mut self, word: &str) -> Parsed<&mut Self> {
        self.words.expect(word)?;
        Ok(self)
    }

    fn block(&mut self) -> Parsed<BlockId> {
        self.open.block(self.words)
    }

    fn func(&mut self) -> Parsed<FuncId> {
        self.parser.func(self.words)
    }

    fn operand(&mut self) -> Parsed<Operand> {
        let bits = |word: &str| match (word.strip_suffix("f32"), word.strip_suffix("f64")) {
            (Some(float), _) => Some(float.parse::<f32>().ok()?.to_bits().into()),
            (_, Some(float)) => Some(float.parse::<f64>().ok()?.to_bits() as i64),
            _ => Some(word.parse::<i128>().ok()? as i64),
        };
        Ok(match self.words.peek().chars().next() {
            Some('%') => self.open.var(self.words)?.into(),
            Some('$') => (*self.open.slots.get(&self.words.name("$")?).ok_or("there is no such slot")?).into(),
            Some('&') => self.parser.data_id(self.words)?.into(),
            _ => self.open.function.constant(self.words.read("an operand", bits)?),
        })
    }

    fn next_operand(&mut self) -> Parsed<Operand> {
        self.after(",")?.operand()
    }

    fn args(&mut self) -> Parsed<cerune_base::List> {
        let Self { parser, open, words } = self;
        let args = words.list(["(", ")"], |words| InstParser { parser, open, words }.operand())?;
        Ok(open.function.operands.push(&args))
    }

    fn test(&mut self) -> Parsed<Test> {
        let cond = self.words.read("a condition", Cond::from_name)?;
        Ok(Test { cond, ty: self.words.ty()?, lhs: self.operand()?, rhs: self.next_operand()? })
    }

    fn address(&mut self) -> Parsed<Address> {
        let mut address = Address::at(self.after("[")?.operand()?, 0);
        while self.words.eat("+") {
            let mut ahead = *self.words;
            ahead.next();
            if ahead.peek() == "*" {
                (address.index, address.scale) = (self.operand()?, self.words.expect("*")?.number()?);
            } else {
                address.offset = self.words.number()?;
            }
        }
        if self.words.peek() != "]" {
            address.guard = self.words.read("a guard or `]`", Guard::from_name)?;
        }
        self.after("]").map(|_| address)
    }

    fn phi(&mut self, dst: Var) -> Parsed<Inst> {
        let mut inputs = Vec::new();
        while inputs.is_empty() || self.words.eat(",") {
            inputs.extend([Operand::block(self.block()?), self.after(":")?.operand()?]);
        }
        Ok(Inst::Phi { dst, incoming: self.open.function.operands.push(&inputs) })
    }

    fn inst(&mut self) -> Parsed<Inst> {
        if self.words.peek().strip_prefix('b').is_some_and(|number| number.parse::<u32>().is_ok()) {
            let block = self.block()?;
            if self.words.expect(":")?.eat("cold") {
                let cold = &mut self.open.function.cold;
                cold.insert(cold.partition_point(|&other| other < block), block);
            }
            return Ok(Inst::Label(block));
        }
        let mut dst = Var::NONE;
        if self.words.peek().starts_with('%') {
            dst = self.open.declaration(self.words)?;
            self.words.expect("=")?;
        }
        let mut inst = match self.words.next() {
            "phi" => self.phi(dst)?,
            "copy" => Inst::Copy { dst, src: self.operand()? },
            "guard" => Inst::Guard { dst, src: self.operand()? },
            "checked" => {
                let op = self.words.read("an operator", CheckedOp::from_name)?;
                Inst::Checked { op, dst, lhs: self.operand()?, rhs: self.next_operand()? }
            }
            "compare" => Inst::Compare { dst, test: self.test()? },
            "select" => {
                let (test, then) = (self.test()?, self.after("then")?.operand()?);
                Inst::Select { dst, test, then, otherwise: self.after("else")?.operand()? }
            }
            "convert" => Inst::Convert { dst, from: self.words.ty()?, src: self.operand()? },
            "bitcast" => Inst::Bitcast { dst, from: self.words.ty()?, src: self.operand()? },
            "check" => Inst::Check { test: self.test()?, code: self.words.expect("else")?.stop_code()? },
            "address" => Inst::AddressOf { dst, address: self.address()? },
            "load" => Inst::Load { dst, region: self.words.region()?, address: self.address()? },
            "store" => {
                let (ty, region) = (self.words.ty()?, self.words.region()?);
                Inst::Store { ty, region, address: self.address()?, value: self.next_operand()? }
            }
            "move_bytes" => {
                let (to, from, size) = (self.operand()?, self.next_operand()?, self.next_operand()?);
                Inst::MoveBytes { to, from, size, may_overlap: self.words.eat("may_overlap") }
            }
            "fill_bytes" => {
                Inst::FillBytes { to: self.operand()?, byte: self.next_operand()?, size: self.next_operand()? }
            }
            "retain" => Inst::Retain { buffer: self.operand()? },
            "release" => Inst::Release { buffer: self.operand()?, free: self.after(",")?.func()? },
            "unshare" => Inst::Unshare { dst, buffer: self.operand()?, duplicate: self.after(",")?.func()? },
            "call" => Inst::Call { dst, func: self.func()?, args: self.args()?, blames: self.words.eat("blames") },
            "call_extern" => {
                let name = Symbol::intern(&self.words.name("")?);
                let args = self.args()?;
                let form = if self.words.eat("form") { self.words.number()? } else { 0 };
                let mut forms = self.open.function.externs.iter().zip(0..).filter(|(callee, _)| callee.name == name);
                Inst::CallExtern { dst, callee: forms.nth(form).ok_or("there is no such extern")?.1, args }
            }
            "jump" => Inst::Jump(self.block()?),
            "branch" => {
                let (test, then) = (self.test()?, self.after("then")?.block()?);
                Inst::Branch { test, then, otherwise: self.after("else")?.block()? }
            }
            "switch" => {
                let (ty, value) = (self.words.ty()?, self.operand()?);
                let targets = self.words.list(["[", "]"], |words| self.open.block(words))?;
                let targets = self.open.function.tables.push(&targets);
                Inst::Switch { ty, value, targets, otherwise: self.after("else")?.block()? }
            }
            "return" if matches!(self.words.peek(), "" | ";") => Inst::Return(Operand::NONE),
            "return" => Inst::Return(self.operand()?),
            "stop" => Inst::Stop(self.words.stop_code()?),
            "unreachable" => Inst::Unreachable,
            word => match (UnaryOp::from_name(word), BinaryOp::from_name(word)) {
                (Some(op), _) => Inst::Unary { op, dst, src: self.operand()? },
                (_, Some(op)) => Inst::Binary { op, dst, lhs: self.operand()?, rhs: self.next_operand()? },
                _ => return Err(format!("there is no instruction `{word}`")),
            },
        };
        if inst.dst_mut().copied() != dst.get() {
            return Err("a result is missing, or there is none to take".into());
        }
        Ok(inst)
    }
}
