//! Blocks, branches and jumps.

use super::Generator;
use super::function::Exit;
use super::place::guarded;
use super::types::Type;
use crate::draft::removable;

/// In statements. A function that has more gets no further blocks, so that it stays small enough for the loop passes.
const LARGEST_FUNCTION: usize = 20;

impl Generator {
    /// Makes a statement that holds blocks, if there is room for one.
    pub(super) fn nested(&mut self, make: impl FnOnce(&mut Self) -> Option<String>) -> Option<String> {
        if self.block_depth == 0 || self.size > LARGEST_FUNCTION {
            return None;
        }
        self.block_depth -= 1;
        let statement = self.scoped(make);
        self.block_depth += 1;
        statement
    }

    pub(super) fn block(&mut self) -> String {
        let most = if self.size > LARGEST_FUNCTION { 1 } else { self.pick(&[1, 1, 2, 3]) };
        self.scoped(|this| {
            let first = this.scope.variables.len();
            this.statements(most) + &this.show_variables(first)
        })
    }

    /// A block's statements on one line, since an expression may stand in a hole of a string.
    pub(super) fn inline_statements(&mut self) -> Option<String> {
        let depth = self.expression_depth;
        let statements = self.nested(|this| Some(this.block()));
        self.expression_depth = depth;
        Some(statements?.replace('\n', " "))
    }

    /// An `if` expression with statements in an arm, which may write what the rest of its expression reads.
    pub(super) fn value_block(&mut self, ty: &Type) -> Option<String> {
        let (statements, condition) = (self.inline_statements()?, self.expression(&Type::Bool));
        let jump = if self.chance(25) { self.inline_way_out() } else { None };
        let otherwise = jump.map_or_else(|| self.expression(ty), |jump| jump + ";");
        Some(format!("(if ({condition}) {{ {statements}({}) }} else {{ {otherwise} }})", self.expression(ty)))
    }

    /// As [`Self::way_out`], without the `;`.
    pub(super) fn inline_way_out(&mut self) -> Option<String> {
        let depth = self.expression_depth;
        let jump = self.nested(Self::way_out);
        self.expression_depth = depth;
        Some(jump?.trim_end_matches(";\n").to_owned())
    }

    pub(super) fn branches(&mut self) -> String {
        let mut text = format!("if ({}) {{\n{}}}", self.condition(), self.block());
        while self.chance(15) {
            text += &removable(&format!(" else if ({}) {{\n{}}}", self.condition(), self.block()));
        }
        if self.chance(40) {
            text += &removable(&format!(" else {{\n{}}}", self.block()));
        }
        text + "\n"
    }

    pub(super) fn jump(&mut self) -> Option<String> {
        let way_out = self.way_out()?;
        let jump = guarded(&[self.condition()], &way_out);
        Some(self.between_steps(&jump))
    }

    /// Changes the total before and after a jump, so that the output shows where it led.
    pub(super) fn between_steps(&self, jump: &str) -> String {
        let Some(total) = self.total() else { return jump.to_owned() };
        let step = removable(&format!("{total} = {total} *% 3 +% 1;\n"));
        format!("{step}{jump}{step}")
    }

    /// A statement that leaves the iteration, the loop or the function.
    pub(super) fn way_out(&mut self) -> Option<String> {
        if !self.frame.jumps.is_empty() && self.chance(85) {
            return Some(format!("{};\n", self.pick(&self.frame.jumps.clone())));
        }
        match self.frame.exit.clone() {
            Exit::None => None,
            Exit::Void => Some("return;\n".to_owned()),
            Exit::With(ty) => Some(format!("return {};\n", self.value(&ty))),
        }
    }
}
