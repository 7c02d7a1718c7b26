//! Functions under a type's name, `self`, and method calls.

use cerune_base::{Diagnostic, List, Span, Symbol};

use super::Cursor;
use crate::TokenKind::*;
use crate::{Binding, Extension, Generic, Linkage, LocalKind, Node, NodeId, Owner, Path, Role, Run};

impl Cursor<'_> {
    /// Reads `::member<…>` after the `owner` and its `repeated` parameters. Gives the function's name and parameters.
    pub(super) fn member_heading(
        &mut self,
        owner: crate::Name,
        repeated: Run<Generic>,
        linkage: Linkage,
    ) -> (crate::Name, Run<Generic>) {
        let whole = self.since(owner.span.start + self.origin);
        self.uses(Extension::Member, whole);
        if linkage != Linkage::Internal {
            self.report(self.error(whole, "a function that C calls or defines cannot be declared under a type"));
        }
        let mark = self.stacks.nodes.len();
        for row in repeated.range() {
            let name = self.tree.generics[row].name;
            let argument = self.path_of(name, List::NONE, name.span);
            self.stacks.nodes.push(argument);
        }
        let args = if repeated.is_empty() { List::NONE } else { self.close_list(mark) };
        let ty = self.path_of(owner, args, self.relative(whole));

        self.bump();
        let member = self.member_name("a name for the function");
        self.generic_parameters();
        self.owner = Owner { ty, member: member.symbol };
        let symbol = match member.symbol {
            Symbol::MISSING => Symbol::MISSING,
            _ => Symbol::intern(&format!("{}::{}", owner.symbol, member.symbol)),
        };
        (crate::Name { symbol, span: member.span }, Run::since(repeated.start as usize, &self.tree.generics))
    }

    fn path_of(&mut self, name: crate::Name, args: List, span: Span) -> NodeId {
        let names = Run::append(&mut self.tree.names, [name]);
        let path = self.tree.paths.push(Path { names, args });
        self.tree.spans.push(span);
        self.tree.nodes.push(Node::Path(path))
    }

    /// The annotation of a `self` that has none written.
    pub(super) fn receiver_type(&mut self, name: crate::Name) -> NodeId {
        let span = name.span.shifted(self.origin);
        let error = match self.owner.get() {
            Some(owner) if self.tree.bindings.len() == self.first_binding => return owner.ty,
            Some(_) => self.error(span, "`self` must be the first parameter"),
            None => self
                .error(span, "only a function under a type's name takes `self`")
                .note("as in `fn Point::length(self) -> f64`"),
        };
        self.report(error);
        self.error_node()
    }

    /// Reports `&self` or `&mut self` and declares what was meant, if that is what stands here.
    #[cold]
    pub(super) fn borrowed_self(&mut self) -> bool {
        let is_writable = self.peek(1) == Mut;
        let word = self.ahead(1 + usize::from(is_writable));
        if word.kind != Name || word.name != Symbol::SELF {
            return false;
        }
        let meant = if is_writable { "inout self" } else { "self" };
        let span = self.token().span.to(word.span);
        self.report(self.error(span, "there are no references").fix(format!("write `{meant}`"), [(span, meant)]));
        self.bump();
        self.eat(Mut);
        let name = self.name("`self`");
        let annotation = self.receiver_type(name);
        self.declare(Binding::new(name, LocalKind::Parameter, is_writable, annotation));
        true
    }

    /// Completes the `error` at the `&` of a type.
    #[cold]
    pub(super) fn offer_inout(&self, error: Diagnostic) -> Diagnostic {
        let error = error.note("a parameter that the function changes is written `inout name: T`");
        let ampersand = self.token().span;
        if self.peek(1) != Mut {
            return error.fix("take the value, which copies nothing", [(ampersand, "")]);
        }
        match self.tokens[..self.position] {
            [.., before, name, colon] if matches!(before.kind, OpenParen | Comma) && colon.kind == Colon => {
                let edits = [
                    (Span::new(name.span.start, name.span.start), "inout "),
                    (Span::new(ampersand.start, self.ahead(2).span.start), ""),
                ];
                error.fix("write `inout`", edits)
            }
            _ => error,
        }
    }

    /// For `impl Type { … }`. The fix puts each function under the type's name, and takes the block away.
    #[cold]
    pub(super) fn impl_error(&self) -> Diagnostic {
        let keyword = self.token().span;
        let error = self.error(keyword, "there are no `impl` blocks");
        let error = error.note("a method is declared under its type's name, as in `fn Point::length(self) -> f64`");
        let [_, name, open, inside @ ..] = &self.tokens[self.position..] else { return error };
        if name.kind != Name || open.kind != OpenBrace {
            return error;
        }
        let mut edits = vec![(keyword.to(open.span), std::string::String::new())];
        let mut depth = 0;
        for pair in inside.windows(2) {
            match pair[0].kind {
                OpenBrace => depth += 1,
                CloseBrace if depth == 0 => {
                    edits.push((pair[0].span, std::string::String::new()));
                    return error.fix(format!("declare each under `{}`", name.name), edits);
                }
                CloseBrace => depth -= 1,
                Fn if depth == 0 && pair[1].kind == Name => {
                    let start = pair[1].span.start;
                    edits.push((Span::new(start, start), format!("{}::", name.name)));
                }
                _ => {}
            }
        }
        error
    }

    /// Reports a function between the braces of a type, and takes it.
    #[cold]
    pub(super) fn function_among_fields(&mut self) {
        let error = self.error(self.token().span, "a method is declared outside its type");
        self.fail(error.note("as in `fn Point::length(self) -> f64 { … }`"));
        while !matches!(self.kind, CloseBrace | End) {
            self.skip_tree();
        }
    }

    /// Makes a name of the `print` or `flush` that follows a `.` or `::`.
    #[inline]
    pub(super) fn unreserve(&mut self) {
        if matches!(self.kind, Print | Flush) {
            let token = &mut self.tokens[self.position];
            (token.name, token.kind) = (Symbol::intern(self.kind.name()), Name);
            self.kind = Name;
        }
    }

    /// Reads what follows `receiver.name`, whose `.` is at position `dot`.
    pub(super) fn method_call(&mut self, receiver: NodeId, dot: usize, name: crate::Name, start: u32) -> NodeId {
        self.tokens[dot].role = Role::Method;
        self.uses(Extension::MethodCall, name.span.shifted(self.origin));
        let args = if self.eat(ColonColon) { self.generic_arguments() } else { List::NONE };
        if self.kind != OpenParen {
            self.expected("`(`");
            return self.node(Node::Error, start);
        }
        let names = Run::append(&mut self.tree.names, [name]);
        let callee = self.tree.paths.push(Path { names, args });
        self.bracketed(|this| {
            this.stacks.nodes.push(receiver);
            let args = this.arguments(this.stacks.nodes.len() - 1);
            this.node(Node::MethodCall { callee, args }, start)
        })
    }
}
