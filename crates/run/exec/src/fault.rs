//! Why a run ends early, before its place is known.

use cerune_base::StopCode;
use cerune_hir::TypeId;

use crate::value::scalar_text;
use crate::{Detail, OutputFailure, Reason};

/// Boxed, so that results which may hold one stay small.
pub struct Fault(pub Box<Cause>);

pub enum Cause {
    Stop(Reason),
    Exit(u8),
}

impl Fault {
    #[cold]
    pub fn exit(status: u8) -> Self {
        Self(Box::new(Cause::Exit(status)))
    }

    #[cold]
    pub fn with(code: StopCode, detail: Detail) -> Self {
        Reason::Code { code, detail }.into()
    }

    #[cold]
    pub fn explained(code: StopCode, phrase: String) -> Self {
        Self::with(code, Detail::Operands(phrase))
    }

    #[cold]
    pub fn index(index: u64, length: usize) -> Self {
        Self::explained(StopCode::ArrayIndexOutOfBounds, format!("index {}, length {length}", index as i64))
    }

    #[cold]
    pub fn operand(code: StopCode, ty: TypeId, operand: u64) -> Self {
        Self::explained(code, format!("the operand is {}", scalar_text(operand, ty)))
    }

    #[cold]
    pub fn operands(code: StopCode, ty: TypeId, lhs: u64, rhs: u64) -> Self {
        Self::explained(code, format!("the operands are {} and {}", scalar_text(lhs, ty), scalar_text(rhs, ty)))
    }
}

impl From<Reason> for Fault {
    #[cold]
    fn from(reason: Reason) -> Self {
        Self(Box::new(Cause::Stop(reason)))
    }
}

impl From<StopCode> for Fault {
    #[cold]
    fn from(code: StopCode) -> Self {
        Self::with(code, Detail::None)
    }
}

impl From<OutputFailure> for Fault {
    #[cold]
    fn from(failure: OutputFailure) -> Self {
        Reason::Output(failure).into()
    }
}

impl From<cerune_host::Failure> for Fault {
    #[cold]
    fn from(failure: cerune_host::Failure) -> Self {
        match failure {
            cerune_host::Failure::Output(failure) => failure.into(),
            cerune_host::Failure::OutOfMemory => StopCode::AllocationFailed.into(),
            cerune_host::Failure::Loss(record) => Reason::Record(record).into(),
        }
    }
}
