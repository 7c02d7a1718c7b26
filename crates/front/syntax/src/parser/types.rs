//! Types, paths, array lengths and generic arguments.

use cerune_base::{List, Symbol};

use super::Cursor;
use crate::TokenKind::*;
use crate::literal::Number;
use crate::{Extension, Node, NodeId, Path, PathId, Primitive, Role, Run, TokenKind};

impl Cursor<'_> {
    #[inline]
    pub(super) fn ty(&mut self) -> NodeId {
        if self.kind == Name
            && let Some(primitive) = Primitive::named(self.token().name)
            && !matches!(self.peek(1), ColonColon | OpenBracket)
        {
            return self.leaf(|_| Node::Primitive(primitive));
        }
        self.compound_type()
    }

    fn compound_type(&mut self) -> NodeId {
        let start = self.start();
        match self.kind {
            Name if self.at_word(Symbol::INFER) && self.peek(1) != ColonColon => {
                let error = self.error(self.token().span, "`infer` can only be the whole type of a variable");
                self.report(error.label("write the type here"));
                self.leaf(|_| Node::Error)
            }
            Name if self.at_foreign_function_type() => self.foreign_function_type(),
            Name => {
                let names = self.names();
                let mut node = Node::Error;
                if self.kind == Less {
                    self.uses(Extension::GenericType, self.since(start));
                    let args = self.generic_arguments();
                    node = Node::Path(self.tree.paths.push(Path { names, args }));
                } else if self.kind == OpenBracket && !self.starts_line(self.position) {
                    let element = self.text(self.since(start));
                    let note = format!("write `[{element}]`, or `[{element}; 3]` for a fixed length");
                    self.fail(self.error(self.token().span, "the element type goes inside the brackets").note(note));
                } else {
                    node = Node::Path(self.tree.paths.push(Path { names, args: List::NONE }));
                }
                self.node(node, start)
            }
            Fn if self.peek(1) == OpenParen => self.bracketed(Self::function_type),
            OpenBracket => self.bracketed(Self::array_type),
            OpenParen => self.bracketed(Self::tuple_type),
            Void => {
                self.report(self.error(self.token().span, "`void` can only be the result of a function"));
                self.leaf(|_| Node::Error)
            }
            Ampersand => {
                let error = self.error(self.token().span, "there are no reference types");
                self.fail(self.offer_inout(error));
                self.error_node()
            }
            _ => {
                self.expected("a type");
                self.error_node()
            }
        }
    }

    fn array_type(&mut self) -> NodeId {
        let opener = self.position;
        let start = self.bump().span.start;
        let element = self.ty();
        if self.kind == Comma {
            self.replace(";", "an array's length follows `;`");
        } else if !self.eat(Semicolon) {
            self.close(opener, CloseBracket);
            return self.node(Node::DynamicType { element }, start);
        }
        let length = self.length();
        self.close(opener, CloseBracket);
        self.node(Node::FixedType { element, length }, start)
    }

    pub(super) fn length(&mut self) -> NodeId {
        let span = self.token().span;
        match self.kind {
            Name => self.plain_path(),
            Integer => {
                let number = Number::scan(self.text(span));
                let fault = match number.integer() {
                    _ if !number.suffix.is_empty() => "a length takes no suffix",
                    Some(0) => "a fixed array has at least one element",
                    Some(length) if i64::try_from(length).is_ok() => return self.leaf(Node::Integer),
                    _ => "a length must fit in `i64`",
                };
                self.report(self.error(span, fault));
                self.leaf(|_| Node::Error)
            }
            _ => {
                self.expected("a length, which is a number or a constant");
                self.error_node()
            }
        }
    }

    /// A path with no generic arguments, as a node.
    pub(super) fn plain_path(&mut self) -> NodeId {
        let start = self.start();
        let names = self.names();
        let path = self.tree.paths.push(Path { names, args: List::NONE });
        self.node(Node::Path(path), start)
    }

    /// `a::b::c`, up to any `::<`.
    pub(super) fn names(&mut self) -> Run<crate::Name> {
        let first = self.tree.names.len();
        let mut name = self.name("a name");
        loop {
            self.tree.names.push(name);
            if self.kind != ColonColon || self.peek(1) == Less {
                return Run::since(first, &self.tree.names);
            }
            self.bump();
            name = self.member_name("a name");
        }
    }

    /// A path in an expression, where generic arguments follow `::`, and a variant may follow them.
    pub(super) fn value_path(&mut self) -> PathId {
        let start = self.start();
        let mut path = Path { names: self.names(), args: List::NONE };
        let lacks_colons = self.kind == Less && self.lacks_colons(0);
        if lacks_colons {
            let error = self.error(self.token().span, "in an expression, generic arguments follow `::`");
            self.report(error.fix("add it", [(self.gap(), "::")]));
        }
        if lacks_colons || self.eat(ColonColon) {
            path.args = self.generic_arguments();
            if self.kind != OpenParen {
                self.uses(Extension::GenericType, self.since(start));
            }
            if self.eat(ColonColon) {
                // The arguments have added names of their own, so the path's are no longer the last rows.
                let first = self.tree.names.len();
                self.tree.names.extend_from_within(path.names.range());
                let member = self.member_name("a variant or function");
                self.tree.names.push(member);
                path.names = Run::since(first, &self.tree.names);
                if self.kind == ColonColon && self.peek(1) == Less {
                    self.bump();
                    let own = self.generic_arguments();
                    let all = [&self.tree.lists[path.args], &self.tree.lists[own]].concat();
                    path.args = self.tree.lists.push(&all);
                }
            }
        }
        self.tree.paths.push(path)
    }

    pub(super) fn generic_arguments(&mut self) -> List {
        let mark = self.stacks.nodes.len();
        self.angled(|this| {
            let argument = if this.kind == Integer { this.length() } else { this.bracketed(Self::ty) };
            this.stacks.nodes.push(argument);
        });
        self.close_list(mark)
    }

    /// One or more `element`s between `<` and `>`.
    pub(super) fn angled(&mut self, mut element: impl FnMut(&mut Self)) {
        self.bump_as(Role::OpenAngle);
        loop {
            element(self);
            let has_comma = self.eat(Comma);
            if self.eat_closing_angle() {
                return;
            }
            if !has_comma {
                return self.expected("`,` or `>`");
            }
        }
    }

    /// Takes a `>`, splitting it off a longer token if need be.
    #[inline]
    pub(super) fn eat_closing_angle(&mut self) -> bool {
        let rest: TokenKind = match self.kind {
            Greater => {
                self.bump_as(Role::CloseAngle);
                return true;
            }
            ShiftRight => Greater,
            GreaterEqual => Equal,
            ShiftRightEqual => GreaterEqual,
            _ => return false,
        };
        self.tokens[self.position].role = Role::CloseAngle;
        self.end = self.token().span.end - rest.name().len() as u32;
        self.kind = rest;
        true
    }

    /// Whether `<`, a type, `>` and `(` follow the current word.
    #[inline]
    pub(super) fn has_conversion_target(&self) -> bool {
        let (mut angles, mut brackets) = (0, 0);
        for (count, token) in self.tokens[self.position + 1..].iter().enumerate() {
            match token.kind {
                Less => angles += 1,
                Greater => angles -= 1,
                ShiftRight => angles -= 2,
                OpenBracket => brackets += 1,
                CloseBracket if brackets > 0 => brackets -= 1,
                Name | ColonColon => {}
                Semicolon if brackets > 0 => {}
                Integer if brackets > 0 || angles > 1 => {}
                Comma if angles > 1 => {}
                _ => return false,
            }
            if angles <= 0 || angles > crate::MAX_NESTING as i32 {
                return angles == 0 && brackets == 0 && self.peek(count + 2) == OpenParen;
            }
        }
        false
    }
}
