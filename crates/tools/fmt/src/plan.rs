//! Decides the spacing of each token, and finds the brackets whose contents may go on lines of their own.

use cerune_base::{Span, Symbol, Table, id};
use cerune_syntax::{Ast, Comment, CommentKind, Role, Source, Token, TokenKind};

use crate::LetStyle;

id!(pub(crate) GroupId);

/// Text that is copied as it is: a token, or a whole f-string.
#[derive(Clone, Copy)]
pub(crate) struct Atom {
    pub(crate) span: Span,
    pub(crate) kind: AtomKind,
    /// Whether a space comes before it, if no line break does.
    pub(crate) has_space: bool,
    pub(crate) line_break: Break,
    pub(crate) trivia: Trivia,
    /// The brackets directly around it. A closer is inside its own.
    pub(crate) group: GroupId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AtomKind {
    Plain,
    Opener,
    Closer,
    Operator,
    /// `=>`.
    Arrow,
    Link(Link),
    /// A `let` that the source lacks.
    Let,
}

/// What joins the parts of a chain, the tightest first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Link {
    /// The `.` of a method call.
    Method,
    /// A comparison of two tuples, which reads better broken here than within one of them.
    Tuples,
    And,
    Or,
}

/// Whether a line ends before an atom.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Break {
    Never,
    IfGroupBreaks,
    Always,
}

/// What the source has before an atom that must be kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trivia {
    None,
    /// Only `/* */` comments that follow other text on their line.
    Inline,
    /// A blank line, or a comment that starts or ends a line.
    Lines,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GroupKind {
    /// Always broken. The file is one too.
    Block,
    /// All the branches of one `if` expression, which break together.
    Branches,
    /// The braces of a construction, a pattern or a variant.
    Fields,
    /// Brackets with a comma in them, or those of a call around a chain or a `=>` closure.
    List,
    /// A tuple, or the parameters after `fn`. It breaks only for its own length, never for that of what is around it.
    Tuple,
    /// Links of one kind in a row, from the first on. One method call alone is an `Enclosure`.
    Chain,
    /// Any others. They never break.
    Enclosure,
}

pub(crate) struct Group {
    pub(crate) kind: GroupKind,
    pub(crate) is_broken: bool,
    /// Its first opener and last closer, as atoms.
    pub(crate) first: usize,
    pub(crate) last: usize,
}

/// A bracket that is still open.
#[derive(Clone, Copy)]
struct Frame {
    group: GroupId,
    /// Commas within `< >`, or in a `for` header, do not make a list.
    open_angles: u32,
    is_for_header: bool,
    is_call: bool,
    /// Whether a comma would make it a [`GroupKind::Tuple`].
    is_tuple: bool,
    has_line_trivia: bool,
    holds_broken_chain: bool,
    /// The `if` expression whose `else` has just been passed.
    unfinished_if: GroupId,
    /// For each [`Link`], the chain that the next token may go on from.
    chains: [GroupId; 4],
}

const NO_CHAINS: [GroupId; 4] = [GroupId::NONE; 4];

impl Frame {
    fn new(group: GroupId) -> Self {
        Self {
            group,
            open_angles: 0,
            is_for_header: false,
            is_call: false,
            is_tuple: false,
            has_line_trivia: false,
            holds_broken_chain: false,
            unfinished_if: GroupId::NONE,
            chains: NO_CHAINS,
        }
    }
}

#[derive(Default)]
pub(crate) struct SpacingPlan {
    /// The last is empty, and stands at the end of the text.
    pub(crate) atoms: Vec<Atom>,
    pub(crate) groups: Table<GroupId, Group>,
    outer_frames: Vec<Frame>,
}

impl SpacingPlan {
    /// `ast` has no errors, so its brackets match.
    pub(crate) fn make(&mut self, source: Source, ast: &Ast, lets: LetStyle) {
        self.atoms.clear();
        self.groups.clear();
        let file = self.groups.push(Group { kind: GroupKind::Block, is_broken: true, first: 0, last: usize::MAX });
        let start = start_of_gap(source);
        let previous = Token {
            kind: TokenKind::Semicolon,
            role: Role::Plain,
            name: Symbol::MISSING,
            span: Span::new(start, start),
        };
        let frame = Frame::new(file);
        let mut planner =
            Planner { plan: self, text: source.text, comments: &ast.comments, frame, previous, last_tall: 0 };
        let mut tokens = ast.tokens.iter().copied();
        while let Some(mut token) = tokens.next() {
            match (token.role, lets) {
                (Role::Keyword, LetStyle::Hide) if token.name == Symbol::LET => continue,
                (Role::WithoutLet, LetStyle::Show) => {
                    let span = Span::new(token.span.start, token.span.start);
                    planner.add(Token { kind: TokenKind::Name, span, ..token }, AtomKind::Let);
                }
                (Role::CloseAngle, _) => {
                    let angles = token.kind.name().trim_end_matches('=').len() as u32;
                    let middle = token.span.start + angles;
                    planner.add(Token { span: Span::new(token.span.start, middle), ..token }, AtomKind::Plain);
                    planner.frame.open_angles -= angles;
                    if middle == token.span.end {
                        continue;
                    }
                    token = Token {
                        kind: TokenKind::Equal,
                        role: Role::Plain,
                        span: Span::new(middle, token.span.end),
                        ..token
                    };
                }
                _ if token.kind == TokenKind::FormatStart => token.span.end = skip_format(&mut tokens),
                _ => {}
            }
            planner.token(token);
        }
    }
}

/// Where the white space before the first token starts. A later piece of a file takes in the line break before it.
pub(crate) fn start_of_gap(source: Source) -> u32 {
    source.part.start.saturating_sub(1)
}

pub(crate) fn line_breaks(gap: &str) -> usize {
    gap.bytes().filter(|&byte| byte == b'\n').count()
}

struct Planner<'a> {
    plan: &'a mut SpacingPlan,
    text: &'a str,
    /// Those not yet passed.
    comments: &'a [Comment],
    frame: Frame,
    previous: Token,
    /// The last atom that closed something which takes several lines, however short it is.
    last_tall: usize,
}

impl Planner<'_> {
    #[inline(always)]
    fn token(&mut self, token: Token) {
        if self.frame.chains != NO_CHAINS {
            self.end_chains_before(token);
        }
        let after = self.previous.kind;
        match token.kind {
            kind if kind.is_opener() => {
                self.add(token, AtomKind::Opener);
                self.open(token, after);
            }
            kind if kind.is_closer() => {
                self.add(token, AtomKind::Closer);
                self.close(after);
            }
            TokenKind::Dot if token.role == Role::Method => self.link(token, Link::Method),
            _ if after == TokenKind::CloseParen && self.compares_tuples(token) => self.link(token, Link::Tuples),
            TokenKind::AndAnd => self.link(token, Link::And),
            TokenKind::OrOr => self.link(token, Link::Or),
            TokenKind::FatArrow => {
                self.add(token, AtomKind::Arrow);
                self.let_call_break();
            }
            _ => {
                self.add(token, if is_operator(token) { AtomKind::Operator } else { AtomKind::Plain });
                self.frame.open_angles += u32::from(token.role == Role::OpenAngle);
            }
        }
    }

    /// Whether `token`, which follows a `)`, compares the tuple that this closes.
    fn compares_tuples(&self, token: Token) -> bool {
        use TokenKind::{BangEqual, EqualEqual, Greater, GreaterEqual, Less, LessEqual};
        let closed = self.plan.atoms.last().expect("the parenthesis is an atom").group;
        matches!(token.kind, Less | LessEqual | Greater | GreaterEqual | EqualEqual | BangEqual)
            && token.role == Role::Plain
            && self.plan.groups[closed].kind == GroupKind::Tuple
    }

    fn goes_on_with_chain(&self, next: Token) -> bool {
        use TokenKind::{ColonColon, Dot, Question};
        matches!(next.kind, Dot | Question | ColonColon)
            || matches!(next.role, Role::Applied | Role::OpenAngle)
            || self.previous.kind == Dot
            || self.frame.open_angles > 0
    }

    /// Ends the chains that `next` is no part of.
    fn end_chains_before(&mut self, next: Token) {
        use TokenKind::{AndAnd, Comma, End, FatArrow, OrOr, Semicolon};
        if self.goes_on_with_chain(next) {
            return;
        }
        let ends_condition = matches!(next.kind, Comma | Semicolon | FatArrow | End)
            || next.kind.is_closer()
            || matches!(next.role, Role::Block | Role::Branch);
        let loosest = match next.kind {
            _ if ends_condition => Link::Or,
            OrOr => Link::And,
            AndAnd => Link::Tuples,
            _ => Link::Method,
        };
        for chain in &mut self.frame.chains[..=loosest as usize] {
            if let Some(id) = std::mem::replace(chain, GroupId::NONE).get() {
                let group = &mut self.plan.groups[id];
                group.last = self.plan.atoms.len() - 1;
                self.frame.holds_broken_chain |= group.is_broken;
            }
        }
    }

    fn link(&mut self, token: Token, link: Link) {
        self.add(token, AtomKind::Link(link));
        let index = self.plan.atoms.len() - 1;
        let is_first = self.frame.chains[link as usize] == GroupId::NONE;
        if is_first {
            let chain = Group { kind: GroupKind::Enclosure, is_broken: false, first: index, last: index };
            self.frame.chains[link as usize] = self.plan.groups.push(chain);
        }
        let atom = &mut self.plan.atoms[index];
        (atom.group, atom.line_break) = (self.frame.chains[link as usize], Break::IfGroupBreaks);
        let chain = &mut self.plan.groups[atom.group];
        chain.is_broken |= atom.trivia == Trivia::Lines || self.last_tall > chain.first;
        if !is_first || link != Link::Method {
            chain.kind = GroupKind::Chain;
            self.let_call_break();
        }
    }

    /// Makes a list of the one argument of a call.
    fn let_call_break(&mut self) {
        if self.frame.is_call {
            self.plan.groups[self.frame.group].kind = GroupKind::List;
        }
    }

    fn open(&mut self, opener: Token, after: TokenKind) {
        let kind = match (opener.kind, opener.role) {
            (_, Role::Block) => GroupKind::Block,
            (_, Role::Branch) => GroupKind::Branches,
            (TokenKind::OpenBrace, _) => GroupKind::Fields,
            _ => GroupKind::Enclosure,
        };
        let group = if kind == GroupKind::Branches && self.frame.unfinished_if != GroupId::NONE {
            std::mem::replace(&mut self.frame.unfinished_if, GroupId::NONE)
        } else {
            let first = self.plan.atoms.len() - 1;
            self.plan.groups.push(Group { kind, is_broken: kind == GroupKind::Block, first, last: first })
        };
        let is_round = opener.kind == TokenKind::OpenParen;
        let is_call = is_round && opener.role == Role::Applied && after != TokenKind::Fn;
        let frame = Frame {
            is_for_header: after == TokenKind::For,
            is_call,
            is_tuple: is_round && !is_call,
            ..Frame::new(group)
        };
        self.plan.outer_frames.push(std::mem::replace(&mut self.frame, frame));
    }

    /// `after` is the last token inside.
    fn close(&mut self, after: TokenKind) {
        let outer = self.plan.outer_frames.pop().expect("brackets match");
        let inner = std::mem::replace(&mut self.frame, outer);
        let group = &mut self.plan.groups[inner.group];
        group.last = self.plan.atoms.len() - 1;
        let must_break = after == TokenKind::Comma || inner.has_line_trivia || inner.holds_broken_chain;
        group.is_broken |= match group.kind {
            GroupKind::Block | GroupKind::Enclosure | GroupKind::Chain => false,
            GroupKind::List | GroupKind::Tuple => must_break,
            // Braces indent what they hold even when they do not break, which would set an inner list askew.
            GroupKind::Fields | GroupKind::Branches => must_break || self.last_tall > group.first,
        };
        if group.is_broken && !after.is_opener() {
            self.last_tall = group.last;
        }
    }

    #[inline(always)]
    fn add(&mut self, token: Token, kind: AtomKind) {
        let previous = std::mem::replace(&mut self.previous, token);
        let is_empty = kind == AtomKind::Closer && previous.kind.is_opener();
        let trivia = if token.span.start - previous.span.end < 2 {
            Trivia::None
        } else {
            self.trivia(previous, token, is_empty)
        };
        self.frame.has_line_trivia |= trivia == Trivia::Lines;
        let line_break = match previous.kind {
            _ if is_empty && trivia == Trivia::None => Break::Never,
            TokenKind::Comma => self.after_comma(),
            TokenKind::Semicolon
                if matches!(self.plan.groups[self.frame.group].kind, GroupKind::Block | GroupKind::Branches) =>
            {
                self.plan.groups[self.frame.group].is_broken = true;
                Break::Always
            }
            _ if kind == AtomKind::Closer || previous.kind.is_opener() => Break::IfGroupBreaks,
            TokenKind::CloseBrace => self.after_brace(token),
            _ => Break::Never,
        };
        let has_space = has_space(previous, token) && !(is_empty && trivia == Trivia::None);
        self.plan.atoms.push(Atom { span: token.span, kind, has_space, line_break, trivia, group: self.frame.group });
    }

    fn after_comma(&mut self) -> Break {
        if self.frame.open_angles > 0 || self.frame.is_for_header {
            return Break::Never;
        }
        let group = &mut self.plan.groups[self.frame.group];
        if group.kind == GroupKind::Enclosure {
            group.kind = if self.frame.is_tuple { GroupKind::Tuple } else { GroupKind::List };
        }
        // Only the last item may run on over several lines.
        group.is_broken |= self.last_tall > group.first;
        Break::IfGroupBreaks
    }

    fn after_brace(&mut self, next: Token) -> Break {
        use TokenKind::{Comma, Dot, Else, FatArrow, Question, Semicolon};
        let closed = self.plan.atoms.last().expect("the brace is an atom").group;
        let kind = self.plan.groups[closed].kind;
        if kind == GroupKind::Branches && next.kind == Else {
            self.frame.unfinished_if = closed;
        }
        let goes_on = matches!(next.kind, Else | Comma | Semicolon | Dot | FatArrow | Question)
            || matches!(next.role, Role::Range | Role::Applied)
            || next.role == Role::Keyword && next.name == Symbol::IS;
        if kind != GroupKind::Block || goes_on || is_operator(next) { Break::Never } else { Break::Always }
    }

    fn trivia(&mut self, previous: Token, token: Token, is_empty: bool) -> Trivia {
        let (mut at, mut trivia) = (previous.span.end, Trivia::None);
        while let Some(comment) = self.comments.first().filter(|comment| comment.span.start < token.span.start) {
            self.comments = &self.comments[1..];
            // An earlier one is inside an f-string.
            if comment.span.start >= at {
                let starts_line = self.text[at as usize..comment.span.start as usize].contains('\n');
                let is_inline = comment.kind == CommentKind::Block && !starts_line && trivia != Trivia::Lines;
                (at, trivia) = (comment.span.end, if is_inline { Trivia::Inline } else { Trivia::Lines });
            }
        }
        let has_blank_line = line_breaks(&self.text[at as usize..token.span.start as usize]) > 1;
        if has_blank_line && !(is_empty && trivia == Trivia::None) { Trivia::Lines } else { trivia }
    }
}

#[inline(always)]
fn is_operator(token: Token) -> bool {
    token.kind.is_binary_operator() && token.role == Role::Plain
}

#[inline(always)]
fn has_space(previous: Token, next: Token) -> bool {
    use TokenKind::{
        CloseBracket, CloseParen, Colon, ColonColon, Comma, Dot, OpenBracket, OpenParen, Question, Semicolon,
    };
    let joins_previous =
        matches!(next.kind, Comma | Semicolon | Colon | ColonColon | Dot | CloseParen | CloseBracket | Question)
            | matches!(next.role, Role::Applied | Role::OpenAngle | Role::CloseAngle | Role::Range);
    let joins_next = matches!(previous.kind, OpenParen | OpenBracket | ColonColon | Dot)
        | matches!(previous.role, Role::Prefix | Role::OpenAngle | Role::Range);
    // `1.x` would be a malformed number.
    !(joins_previous | joins_next)
        | (previous.kind == TokenKind::Integer
            && previous.role != Role::Applied
            && next.kind == Dot
            && next.role != Role::Method)
}

/// Takes the rest of an f-string, and gives its end.
fn skip_format(tokens: &mut impl Iterator<Item = Token>) -> u32 {
    let mut depth = 1;
    let last = tokens.find(|token| {
        depth += i32::from(token.kind == TokenKind::FormatStart) - i32::from(token.kind == TokenKind::FormatEnd);
        depth == 0
    });
    last.expect("the lexer ends every f-string").span.end
}
