//! The additions to Cerune v0.2 that syntax alone reveals.

use cerune_base::{Span, named_enum};

named_enum! {
    /// Each name fits "… is an extension".
    pub enum Extension {
        BlockComment = "a `/* */` comment",
        ByteOrderMark = "a byte-order mark",
        Shebang = "a `#!` line",
        RadixLiteral = "a hexadecimal, octal or binary literal",
        DigitSeparator = "`_` in a number",
        ByteLiteral = "a byte literal",
        FormatString = "an f-string",
        FieldAssignment = "assignment to a field",
        CompoundAssignment = "compound assignment",
        ElementInForHeader = "assignment to an element in a `for` header",
        Discard = "`_ = value;`",
        Inout = "`inout`",
        GenericType = "a generic type",
        EmptyArray = "an empty array literal",
        RepeatLiteral = "`[value; N]`",
        Opaque = "`opaque`",
        ConstructionInHead = "a construction in a head without its own parentheses",
        FieldShorthand = "a field written without its value",
        IfExpression = "`if` as an expression",
        RangeLoop = "a `for` over a range",
        OmittedLoopType = "leaving out the type of a `for` binding",
        BareVariantPattern = "a pattern without braces",
        RestPattern = "`..` in a pattern",
        WildcardPattern = "the pattern `_`",
        LiteralPattern = "a literal or range pattern",
        AlternativePatterns = "`|` between patterns",
        OmittedArmComma = "leaving out the comma after a match arm",
        Try = "the `?` operator",
        Tuple = "a tuple",
        TypeAlias = "a type alias",
        NestedPattern = "a pattern within a pattern",
        PositionalPattern = "a variant by position",
        NamePattern = "a name as a whole pattern",
        MutablePattern = "`mut` in a pattern",
        Is = "`is`",
        LentSubject = "`&` before the subject of `match`, `is` or `for`",
        ValueBlock = "a block as a value",
        StatementArm = "a statement as an arm",
        Label = "a label",
        WrappingOperator = "a wrapping operator",
        WrapConversion = "`wrap`",
        NearestConversion = "`nearest`",
        Test = "a `test` block",
        Extern = "`extern`",
        Variadic = "`...` among parameters",
        Export = "`export`",
        Member = "a function under a type's name",
        MethodCall = "a method call",
        FunctionType = "a function type",
        Closure = "a closure",
        Slice = "a slice",
        HoleFormat = "a format in a hole",
    }
}

/// The first use of each extension, in order of discovery.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extensions {
    seen: u64,
    first_uses: Vec<(Extension, Span)>,
}
const _: () = assert!(Extension::ALL.len() <= u64::BITS as usize);

impl Extensions {
    #[inline]
    pub fn record(&mut self, extension: Extension, span: Span) {
        let bit = 1 << extension as u8;
        if self.seen & bit == 0 {
            self.seen |= bit;
            self.first_uses.push((extension, span));
        }
    }

    pub fn first_uses(&self) -> &[(Extension, Span)] {
        &self.first_uses
    }

    pub(crate) fn clear(&mut self) {
        self.seen = 0;
        self.first_uses.clear();
    }
}
