//! Types as source would spell them, without their modules.

use std::fmt::Write;

use crate::{DeclId, GenericArg, InternPool, Type, TypeId};

/// No more of a type is spelled than this, since generic types can double in length at each level.
const LONGEST_NAME: usize = 200;

pub struct Speller<'a> {
    pub pool: &'a InternPool,
    /// Of a struct or enum, without its arguments.
    pub name_of: &'a dyn Fn(TypeId, DeclId) -> &'static str,
}

impl Speller<'_> {
    pub fn ty(&self, ty: TypeId) -> String {
        let mut text = String::new();
        self.write_type(&mut text, ty);
        text
    }

    /// `<i64, 3>`, or nothing for no arguments.
    pub fn arguments(&self, args: &[GenericArg]) -> String {
        let mut text = String::new();
        self.write_arguments(&mut text, args);
        text
    }

    fn write_type(&self, text: &mut String, ty: TypeId) {
        match self.pool.ty(ty) {
            _ if text.len() > LONGEST_NAME => text.push_str("..."),
            Type::BuiltIn => text.push_str(TypeId::BUILT_IN_NAMES[ty.0 as usize]),
            Type::Fixed { element, length } => {
                text.push('[');
                self.write_type(text, *element);
                text.push_str("; ");
                self.write_length(text, *length);
                text.push(']');
            }
            Type::Dynamic { element } => {
                text.push('[');
                self.write_type(text, *element);
                text.push(']');
            }
            Type::Declared { decl, args } => {
                text.push_str((self.name_of)(ty, *decl));
                self.write_arguments(text, args);
            }
            Type::Function(function) => {
                text.push_str("fn(");
                for (position, &(param, is_inout)) in function.params.iter().enumerate() {
                    text.push_str(if position == 0 { "" } else { ", " });
                    text.push_str(if is_inout { "inout " } else { "" });
                    self.write_type(text, param);
                }
                text.push_str(") -> ");
                self.write_type(text, function.result);
            }
            Type::Parameter(name) => text.push_str(name.as_str()),
            Type::Captures(_) => text.push_str("{captures}"),
            Type::Tuple { parts } => {
                text.push('(');
                for (position, &part) in parts.iter().enumerate() {
                    text.push_str(if position == 0 { "" } else { ", " });
                    self.write_type(text, part);
                }
                text.push(')');
            }
            Type::Anonymous { is_enum, variants } => {
                text.push_str(if *is_enum { "enum {" } else { "{" });
                for (number, fields) in variants.iter().enumerate() {
                    text.push_str(if number == 0 { "" } else { " | " });
                    for (position, &field) in fields.iter().enumerate() {
                        text.push_str(if position == 0 { "" } else { ", " });
                        self.write_type(text, field);
                    }
                }
                text.push('}');
            }
        }
    }

    fn write_length(&self, text: &mut String, length: u64) {
        match crate::length_parameter(length) {
            Some(parameter) => self.write_type(text, parameter),
            None => _ = write!(text, "{length}"),
        }
    }

    fn write_arguments(&self, text: &mut String, args: &[GenericArg]) {
        for (index, arg) in args.iter().enumerate() {
            text.push_str(if index == 0 { "<" } else { ", " });
            match *arg {
                GenericArg::Type(ty) => self.write_type(text, ty),
                GenericArg::Length(length) => self.write_length(text, length),
            }
        }
        text.push_str(if args.is_empty() { "" } else { ">" });
    }
}

impl InternPool {
    pub fn type_name(&self, ty: TypeId) -> String {
        self.spell(|speller| speller.ty(ty))
    }

    pub fn argument_names(&self, args: &[GenericArg]) -> String {
        self.spell(|speller| speller.arguments(args))
    }

    fn spell(&self, what: impl FnOnce(Speller) -> String) -> String {
        let name_of = |ty, _| self.definition(ty).map_or("{error}", |definition| definition.name.as_str());
        what(Speller { pool: self, name_of: &name_of })
    }
}
