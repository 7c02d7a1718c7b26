//! The text of a kernel: the lines after its `extern`, each of which starts with `lanes`.

use std::fmt::{self, Display, Formatter};

use super::parse::{Parsed, Words};
use crate::vector::{Kernel, LaneBinary, LaneShift, LaneUnary, Lanes, Step, Stream, Total};

impl Display for Stream {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { argument, offset, stride, ty, region } = self;
        write!(f, "{ty} {region} [a{argument} + {offset} by {stride}]")
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "    lanes of {} for {}", self.width, self.scalar_cost)?;
        for total in &self.totals {
            match total {
                Total::Fold(op) => writeln!(f, "    lanes total {op}"),
                Total::WideSum => writeln!(f, "    lanes total wide_sum"),
                Total::BoundedSum { bits } => writeln!(f, "    lanes total bounded_sum {bits}"),
            }?;
        }
        for (id, step) in self.steps.iter() {
            f.write_str("    lanes ")?;
            if !step.is_effect() {
                write!(f, "v{} = ", id.0)?;
            }
            match *step {
                Step::Argument(argument) => writeln!(f, "argument a{argument}"),
                Step::Constant(bits) => writeln!(f, "constant {bits}"),
                Step::Iteration => writeln!(f, "iteration"),
                Step::Load(stream) => writeln!(f, "load {stream}"),
                Step::Unary(op, only) => writeln!(f, "{op} v{}", only.0),
                Step::Binary(op, lhs, rhs) => writeln!(f, "{op} v{} v{}", lhs.0, rhs.0),
                Step::Shift(op, only, count) => writeln!(f, "{op} v{} {count}", only.0),
                Step::Select(mask, then, otherwise) => writeln!(f, "select v{} v{} v{}", mask.0, then.0, otherwise.0),
                Step::Refuse(only) => writeln!(f, "refuse v{}", only.0),
                Step::Store(stream, only) => writeln!(f, "store {stream} v{}", only.0),
                Step::Gather(total, only) => writeln!(f, "gather t{total} v{}", only.0),
            }?;
        }
        Ok(())
    }
}

impl Words<'_> {
    fn lanes(&mut self) -> Parsed<Lanes> {
        self.id("v").map(Lanes)
    }

    fn small_id(&mut self, prefix: &str) -> Parsed<u8> {
        u8::try_from(self.id(prefix)?).map_err(|error| error.to_string())
    }

    fn stream(&mut self) -> Parsed<Stream> {
        let (ty, region, argument) = (self.ty()?, self.region()?, self.expect("[")?.small_id("a")?);
        let (offset, stride) = (self.expect("+")?.number()?, self.expect("by")?.number()?);
        self.expect("]")?;
        Ok(Stream { argument, offset, stride, ty, region })
    }
}

/// Reads what follows `lanes`.
pub(super) fn parse_line(kernel: &mut Kernel, words: &mut Words) -> Parsed<()> {
    if words.eat("of") {
        (kernel.width, kernel.scalar_cost) = (words.number()?, words.expect("for")?.number()?);
        return Ok(());
    }
    if words.eat("total") {
        kernel.totals.push(match words.next() {
            "wide_sum" => Total::WideSum,
            "bounded_sum" => Total::BoundedSum { bits: words.number()? },
            name => Total::Fold(LaneBinary::from_name(name).ok_or("expected a total")?),
        });
        return Ok(());
    }
    if words.eat(&format!("v{}", kernel.steps.len())) {
        words.expect("=")?;
    }
    let step = match words.next() {
        "argument" => Step::Argument(words.small_id("a")?),
        "constant" => Step::Constant(words.number()?),
        "iteration" => Step::Iteration,
        "load" => Step::Load(words.stream()?),
        "select" => Step::Select(words.lanes()?, words.lanes()?, words.lanes()?),
        "refuse" => Step::Refuse(words.lanes()?),
        "store" => Step::Store(words.stream()?, words.lanes()?),
        "gather" => Step::Gather(words.small_id("t")?, words.lanes()?),
        name if let Some(op) = LaneUnary::from_name(name) => Step::Unary(op, words.lanes()?),
        name if let Some(op) = LaneBinary::from_name(name) => Step::Binary(op, words.lanes()?, words.lanes()?),
        name if let Some(op) = LaneShift::from_name(name) => Step::Shift(op, words.lanes()?, words.number()?),
        name => return Err(format!("expected a step, found `{name}`")),
    };
    kernel.steps.push(step);
    Ok(())
}
