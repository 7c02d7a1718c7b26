//! Tokens and comments.

use cerune_base::{Span, Symbol, named_enum};

named_enum! {
    /// The name of a keyword or symbol is its spelling. A symbol comes after those that it starts with.
    pub enum TokenKind {
        Name = "a name",
        Integer = "an integer",
        Float = "a float",
        Byte = "a byte literal",
        String = "a string",
        /// `f"`. Text and holes follow, and always a `FormatEnd`.
        FormatStart = "an f-string",
        /// Also the text of a hole's format, from its `:` on.
        FormatText = "the text of an f-string",
        HoleStart = "the start of a hole",
        /// Empty if the source lacks it.
        HoleEnd = "the end of the hole",
        /// Empty if the source lacks it.
        FormatEnd = "the end of the f-string",
        /// Text that the lexer has already reported.
        Invalid = "invalid text",
        End = "the end of the file",

        As = "as",
        Break = "break",
        Const = "const",
        Continue = "continue",
        Else = "else",
        Enum = "enum",
        False = "false",
        Flush = "flush",
        Fn = "fn",
        For = "for",
        If = "if",
        Import = "import",
        In = "in",
        Match = "match",
        Mut = "mut",
        Print = "print",
        Pub = "pub",
        Return = "return",
        True = "true",
        Type = "type",
        Void = "void",
        While = "while",

        OpenParen = "(",
        CloseParen = ")",
        OpenBracket = "[",
        CloseBracket = "]",
        OpenBrace = "{",
        CloseBrace = "}",
        Comma = ",",
        Semicolon = ";",
        Colon = ":",
        ColonColon = "::",
        Dot = ".",
        DotDot = "..",
        DotDotEqual = "..=",
        Ellipsis = "...",
        Question = "?",
        Bang = "!",
        Tilde = "~",
        Equal = "=",
        Plus = "+",
        Minus = "-",
        Star = "*",
        Slash = "/",
        Percent = "%",
        Ampersand = "&",
        Pipe = "|",
        Caret = "^",
        Less = "<",
        Greater = ">",
        ShiftLeft = "<<",
        ShiftRight = ">>",
        PlusPercent = "+%",
        MinusPercent = "-%",
        StarPercent = "*%",
        ShiftLeftPercent = "<<%",
        EqualEqual = "==",
        BangEqual = "!=",
        LessEqual = "<=",
        GreaterEqual = ">=",
        AndAnd = "&&",
        OrOr = "||",
        Arrow = "->",
        FatArrow = "=>",
        PlusEqual = "+=",
        MinusEqual = "-=",
        StarEqual = "*=",
        SlashEqual = "/=",
        PercentEqual = "%=",
        AmpersandEqual = "&=",
        PipeEqual = "|=",
        CaretEqual = "^=",
        ShiftLeftEqual = "<<=",
        ShiftRightEqual = ">>=",
        PlusPercentEqual = "+%=",
        MinusPercentEqual = "-%=",
        StarPercentEqual = "*%=",
        ShiftLeftPercentEqual = "<<%=",
        /// Only a [`Comment`] starts with these two.
        LineComment = "//",
        BlockComment = "/*",
    }
}

impl TokenKind {
    #[inline]
    pub const fn is_keyword(self) -> bool {
        Self::As as u8 <= self as u8 && self as u8 <= Self::While as u8
    }

    #[inline]
    pub const fn is_symbol(self) -> bool {
        self as u8 >= Self::OpenParen as u8
    }

    #[inline]
    pub const fn is_binary_operator(self) -> bool {
        Self::Plus as u8 <= self as u8 && self as u8 <= Self::OrOr as u8
    }

    #[inline]
    pub const fn is_opener(self) -> bool {
        matches!(self, Self::OpenParen | Self::OpenBracket | Self::OpenBrace)
    }

    #[inline]
    pub const fn is_closer(self) -> bool {
        matches!(self, Self::CloseParen | Self::CloseBracket | Self::CloseBrace)
    }

    /// How a message speaks of it.
    pub fn describe(self) -> String {
        if self.is_keyword() || self.is_symbol() { format!("`{self}`") } else { self.to_string() }
    }
}

/// What the parser found a token to be, where its kind leaves that open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// The `{` of statements, match arms, or the fields or variants of a declaration.
    Block,
    /// The `{` of a branch of an `if` expression.
    Branch,
    /// The `(` or `[` of a call, conversion, parameter list or index.
    Applied,
    /// The `.` of a method call.
    Method,
    /// A prefix operator, or the `..` before a construction's base.
    Prefix,
    /// The `..` or `..=` between two bounds.
    Range,
    /// The `<` of generic parameters or arguments.
    OpenAngle,
    /// A token whose every `>` closes them.
    CloseAngle,
    /// A name that is a keyword here, such as `let`, `inout` or `test`.
    Keyword,
    /// The first token of a variable that `let` could introduce, and does not.
    WithoutLet,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub role: Role,
    /// Of a `Name`; otherwise meaningless.
    pub name: Symbol,
    pub span: Span,
}
const _: () = assert!(size_of::<Token>() == 16);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommentKind {
    /// `//`, up to the LF or CRLF.
    Line,
    /// `///`, which documents what follows.
    Doc,
    Block,
    /// A first line that starts with `#!`.
    Shebang,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comment {
    pub kind: CommentKind,
    pub span: Span,
}
