//! The functions that have no source: the helpers made for each type, and the program's entry.
//!
//! Glue is bundled code, so a stop in it is blamed on the user's call. A helper handles one level of its type and
//! leaves each part to the same inline code or helper that user code would use.

use cerune_base::{FuncId, Map, Set, named_enum};
use cerune_hir::{Collection, CompareOp, FunctionKind, Instance, InternPool, Program, Type, TypeId, Variant};
use cerune_pir::{Inst, Operand, Origin, ParamKind, Synthetic, Ty, Var};
use cerune_stdlib::{CHECK_REGISTRY, RUN_MODULE, Runtime};

use crate::builder::Builder;
use crate::switch::Case;
use crate::value::{Memory, Value};

named_enum! {
    /// The subject of each is a type, but for the entries, whose subject is `main`.
    pub(crate) enum Glue {
        Retain = "retain",
        Release = "release",
        Equal = "equal",
        Order = "order",
        SortOrder = "sort_order",
        Hash = "hash",
        Format = "format",
        Print = "print",
        Invoke = "invoke",
        FreeFunction = "free_function",
        Entry = "entry",
        EntryWithArguments = "entry_with_arguments",
        EntryWithSettings = "entry_with_settings",
        EntryWithBoth = "entry_with_settings_and_arguments",
        EntryWithRegistry = "entry_with_registry",
    }
}

impl Glue {
    pub fn instance(self, pool: &InternPool, subject: u32) -> FuncId {
        pool.intern_instance(Instance::Glue { kind: self as u8, subject })
    }

    pub fn of(pool: &InternPool, func: FuncId) -> Option<(Self, u32)> {
        match *pool.instance(func) {
            Instance::Glue { kind, subject } => Some((Self::ALL[kind as usize], subject)),
            _ => None,
        }
    }

    pub fn is_entry(self) -> bool {
        self >= Self::Entry
    }

    /// The entry that prepares just the modules whose functions the user's code can reach from `main`.
    pub fn entry_for(program: &dyn Program, main: Option<FuncId>) -> Self {
        const READ_SETTINGS: [&str; 2] = ["std:fs", "std:fs::bytes"];
        const READS_ARGUMENTS: &str = "std:env";
        let at_most =
            (READ_SETTINGS.iter().any(|module| program.has_module(module)), program.has_module(READS_ARGUMENTS));
        let (mut settings, mut arguments, may_run) = (false, false, program.has_module(RUN_MODULE));
        let mut seen: Set<FuncId> = main.into_iter().collect();
        // Breadth first, since a program mostly reads its arguments near its start.
        let mut pending = std::collections::VecDeque::from_iter(main);
        while ((settings, arguments) != at_most || may_run)
            && let Some(func) = pending.pop_front()
        {
            let signature = program.signature(func);
            if signature.source.is_bundled() {
                let module = program.file(signature.file).name.as_str();
                if module == RUN_MODULE {
                    return Self::EntryWithRegistry;
                }
                settings |= READ_SETTINGS.contains(&module);
                arguments |= module == READS_ARGUMENTS;
            } else if signature.kind != FunctionKind::Extern {
                pending.extend(program.callees(func).iter().filter(|&&callee| seen.insert(callee)));
            }
        }
        match (settings, arguments) {
            (false, false) => Self::Entry,
            (false, true) => Self::EntryWithArguments,
            (true, false) => Self::EntryWithSettings,
            (true, true) => Self::EntryWithBoth,
        }
    }
}

impl Builder<'_> {
    pub fn generate(&mut self, kind: Glue, subject: u32) {
        self.function.is_bundled = true;
        let start = self.block();
        if kind.is_entry() {
            self.origin = Origin::synthetic(Synthetic::Entry);
            self.push(Inst::Label(start));
            return self.run_program(kind, FuncId(subject).get());
        }
        self.push(Inst::Label(start));
        let ty = TypeId(subject);
        if matches!(kind, Glue::Equal | Glue::Order | Glue::SortOrder | Glue::Hash | Glue::Format) && self.may_nest(ty)
        {
            self.function.stack_check = Some(self.origin);
        }
        let mut result = Operand::NONE;
        match kind {
            Glue::Equal => return self.equal_parts(ty),
            Glue::Order | Glue::SortOrder => return self.order_parts(kind, ty),
            Glue::Hash => result = self.hash_parts(ty),
            Glue::Format => {
                let text = self.parameter(Ty::Ptr, ParamKind::Exclusive { size: Ty::Ptr.size() });
                let value = self.borrowed_parameter(ty);
                self.append_parts(text.into(), ty, value);
            }
            Glue::Print => {
                let value = self.borrowed_parameter(ty);
                self.print_line(ty, value);
            }
            Glue::Invoke => return self.invoke(ty),
            Glue::FreeFunction => return self.free_captures(ty),
            _ => self.count_variants(kind, ty),
        }
        self.push(Inst::Return(result));
    }

    /// Variants whose buffers lie alike share their code, so there are fewer branches to guess.
    fn count_variants(&mut self, kind: Glue, ty: TypeId) {
        let whole = Memory::at(self.parameter(Ty::Ptr, ParamKind::Plain));
        let Some(definition) = self.pool.definition(ty).filter(|definition| definition.is_enum) else {
            return self.count_parts(kind, ty, 0, whole);
        };
        let pool = self.pool;
        let (mut cases, mut arms, mut targets) = (Vec::<Case>::new(), Vec::new(), Map::default());
        for (variant, number) in definition.variants.iter().zip(0..) {
            let mut shape = Vec::new();
            for (field, index) in variant.fields.iter().zip(0..).filter(|(field, _)| pool.is_counted(field.ty)) {
                let is_any_buffer = kind == Glue::Retain && self.layout(field.ty).word.is_some();
                shape.push((index, self.field_offset(ty, number, index), (!is_any_buffer).then_some(field.ty)));
            }
            if shape.is_empty() {
                continue;
            }
            let target = *targets.entry(shape).or_insert_with(|| {
                let block = self.block();
                arms.push((block, number));
                block
            });
            match cases.last_mut() {
                Some(last) if last.target == target && last.high + 1 == i64::from(number) => last.high += 1,
                _ => cases.push(Case { low: number.into(), high: number.into(), target }),
            }
        }
        let ((tag_ty, tag), done) = (self.tag(ty, Value::Memory(whole)), self.block());
        self.switch(tag_ty, tag, &cases, done);
        for (block, variant) in arms {
            self.push(Inst::Label(block));
            self.count_parts(kind, ty, variant, whole);
            self.push(Inst::Jump(done));
        }
        self.push(Inst::Label(done));
    }

    /// Parameters come before any other variable.
    pub fn parameter(&mut self, ty: Ty, kind: ParamKind) -> Var {
        self.function.params.push(kind);
        self.var(ty)
    }

    pub fn borrowed_parameter(&mut self, ty: TypeId) -> Value {
        let layout = self.layout(ty);
        match layout.word {
            Some(Ty::Ptr) => Value::Word(self.parameter(Ty::Ptr, ParamKind::Borrowed).into()),
            Some(word) => Value::Word(self.parameter(word, ParamKind::Plain).into()),
            None => Value::Memory(Memory::at(self.parameter(Ty::Ptr, ParamKind::ReadOnly { size: layout.size }))),
        }
    }

    /// Runs `body` for the variant that an enum holds, if it is `wanted`. Any other value has just variant 0.
    pub fn each_variant(
        &mut self,
        ty: TypeId,
        value: Value,
        wanted: impl Fn(&Variant) -> bool,
        mut body: impl FnMut(&mut Self, u32),
    ) {
        let Some(definition) = self.pool.definition(ty).filter(|definition| definition.is_enum) else {
            return body(self, 0);
        };
        let cases: Vec<Case> = (definition.variants.iter().zip(0..))
            .filter(|(variant, _)| wanted(variant))
            .map(|(_, number)| Case { low: number, high: number, target: self.block() })
            .collect();
        let ((tag_ty, tag), done) = (self.tag(ty, value), self.block());
        self.switch(tag_ty, tag, &cases, done);
        for case in cases {
            self.push(Inst::Label(case.target));
            body(self, case.low as u32);
            self.push(Inst::Jump(done));
        }
        self.push(Inst::Label(done));
    }

    pub fn collection(&self, ty: TypeId) -> Option<Collection> {
        self.pool.definition(ty)?.collection
    }

    /// A function of `std:map` for maps of type `map`.
    pub fn map_function(&self, name: &str, map: TypeId) -> FuncId {
        let Type::Declared { args, .. } = self.pool.ty(map) else { unreachable!("a map is a declared type") };
        self.lowering.program.bundled("std:map", name, args)
    }

    /// A borrowed `value` as the argument of `func` at `position`, which gets a copy if it owns that.
    pub fn lent_argument(&mut self, (func, position): (FuncId, usize), ty: TypeId, mut value: Value) -> Operand {
        if self.pool.is_counted(ty) && self.lowering.modes.of(self.lowering.program, func).is_owned(position) {
            let size = self.layout(ty).size;
            let copy = Memory::at(self.slot(size));
            self.store_copy(ty, copy, value);
            value = Value::Memory(copy);
        }
        self.argument(ty, value)
    }

    fn equal_parts(&mut self, ty: TypeId) {
        self.function.result = Some(Ty::U8);
        let sides = [(); 2].map(|()| self.borrowed_parameter(ty));
        if self.collection(ty) == Some(Collection::Map) {
            let (answer, equal) = (self.var(Ty::U8), self.map_function("builtin_equal", ty));
            let args = [0, 1].map(|side| self.lent_argument((equal, side), ty, sides[side]));
            self.call(answer, equal, &args);
            return self.push(Inst::Return(answer.into()));
        }
        let differ = self.block();
        if self.layout(ty).tag.is_some() {
            let [(tag_ty, lhs), (_, rhs)] = sides.map(|side| self.tag(ty, side));
            self.require((cerune_pir::Cond::Eq, tag_ty, lhs, rhs), differ);
        }
        let wholes = sides.map(|side| self.memory(side));
        self.each_variant(ty, sides[0], has_fields, |builder, variant| {
            let mut fields =
                builder.pool.definition(ty).into_iter().flat_map(|it| &it.variants[variant as usize].fields);
            builder.each_part(ty, variant, wholes, |builder, ty, parts| {
                let [lhs, rhs] = parts.map(Value::Memory);
                let same = match fields.next().is_some_and(|field| field.is_boxed) {
                    true => builder.equal_boxes(ty, [lhs, rhs]),
                    false => builder.comparison(CompareOp::Eq, ty, lhs, rhs),
                };
                builder.require(same, differ);
            });
        });
        let yes = self.int(1);
        self.push(Inst::Return(yes));
        self.push(Inst::Label(differ));
        self.push(Inst::Return(Operand::ZERO));
    }

    fn hash_parts(&mut self, ty: TypeId) -> Operand {
        self.function.result = Some(Ty::U64);
        let value = self.borrowed_parameter(ty);
        let mut start = self.parameter(Ty::U64, ParamKind::Plain).into();
        let so_far = self.var(Ty::U64);
        if self.layout(ty).tag.is_some() {
            let (tag_ty, tag) = self.tag(ty, value);
            let tag = self.convert(Ty::U64, tag_ty, tag);
            start = self.mix(start, tag);
        }
        self.push(Inst::Copy { dst: so_far, src: start });
        self.each_variant(ty, value, has_fields, |builder, variant| {
            let whole = builder.memory(value);
            builder.each_part(ty, variant, [whole], |builder, ty, [part]| {
                let mixed = builder.hash(ty, Value::Memory(part), so_far.into());
                builder.push(Inst::Copy { dst: so_far, src: mixed });
            });
        });
        so_far.into()
    }

    fn run_program(&mut self, kind: Glue, main: Option<FuncId>) {
        let args = [Ty::I64, Ty::U64].map(|ty| self.parameter(ty, ParamKind::Plain).into());
        self.call_runtime(Runtime::Start, &args);
        let is_traced = self.lowering.program.traced_numbering().is_some();
        if is_traced || matches!(kind, Glue::EntryWithSettings | Glue::EntryWithBoth | Glue::EntryWithRegistry) {
            self.call_runtime(Runtime::ReadSettings, &[]);
        }
        if matches!(kind, Glue::EntryWithArguments | Glue::EntryWithBoth | Glue::EntryWithRegistry) {
            self.call_runtime(Runtime::CheckArguments, &[]);
        }
        if kind == Glue::EntryWithRegistry {
            let (module, name) = CHECK_REGISTRY;
            self.call_without_blame(Var::NONE, self.lowering.program.bundled(module, name, &[]), &[]);
        }
        if is_traced {
            self.call_runtime(Runtime::StartTrace, &[]);
        }
        if let Some(main) = main {
            self.enter_call(main);
            self.call_without_blame(Var::NONE, main, &[]);
        }
        self.call_runtime(Runtime::Finish, &[]);
        let returns = self.lowering.options.platform.is_freestanding();
        self.push(if returns { Inst::Return(Operand::NONE) } else { Inst::Unreachable });
    }

    /// Counts a call toward the depth limit, if there is one and it counts. Says whether it did.
    pub fn enter_call(&mut self, callee: FuncId) -> bool {
        let program = self.lowering.program;
        let counts = self.lowering.options.call_depth_limit.is_some()
            && matches!(
                program.signature(callee).kind,
                FunctionKind::Plain | FunctionKind::Export | FunctionKind::Invoke
            );
        if counts {
            let number = self.function_number(callee);
            self.call_runtime(Runtime::Enter, &[number]);
        }
        counts
    }
}

fn has_fields(variant: &Variant) -> bool {
    !variant.fields.is_empty()
}
