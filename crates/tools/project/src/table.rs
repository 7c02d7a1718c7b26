//! Reads typed values from a TOML table, with errors that name their line.

use std::ops::Range;

use cerune_base::SourceText;
use cerune_driver::{Error, Result};
use toml_edit::{Item, TableLike};

pub struct Text<'a> {
    pub name: &'a str,
    pub text: SourceText,
}

impl Text<'_> {
    pub fn error(&self, span: Option<Range<usize>>, message: impl std::fmt::Display) -> Error {
        let at = self.text.position(span.map_or(0, |span| span.start as u32));
        Error(format!("{message} at {}:{}:{}", self.name, at.line, at.column))
    }
}

#[derive(Clone, Copy)]
pub struct Table<'a> {
    text: &'a Text<'a>,
    table: &'a dyn TableLike,
    start: Option<usize>,
}

impl<'a> Table<'a> {
    pub fn new(text: &'a Text<'a>, table: &'a dyn TableLike, span: Option<Range<usize>>) -> Self {
        Self { text, table, start: span.map(|span| span.start) }
    }

    /// An error at `key`, or at the table if it lacks that key.
    pub fn error(&self, key: &str, message: impl std::fmt::Display) -> Error {
        let span = self.table.key(key).and_then(|key| key.span());
        self.text.error(span.or(self.start.map(|start| start..start)), message)
    }

    /// Refuses any other key: a misspelt one would otherwise do nothing, unseen.
    pub fn only(self, keys: &[&str]) -> Result<Self> {
        match self.keys().find(|key| !keys.contains(key)) {
            Some(key) => {
                Err(self.error(key, format!("unknown key `{key}`; the keys here are `{}`", keys.join("`, `"))))
            }
            None => Ok(self),
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.table.iter().map(|(key, _)| key)
    }

    /// `kind` says what `read` takes.
    pub fn get<T>(&self, key: &str, kind: &str, read: impl FnOnce(&'a Item) -> Option<T>) -> Result<Option<T>> {
        let read = |item| read(item).ok_or_else(|| self.error(key, format!("`{key}` must be {kind}")));
        self.table.get(key).map(read).transpose()
    }

    pub fn string(&self, key: &str) -> Result<Option<String>> {
        self.get(key, "a string", |item| item.as_str().map(str::to_owned))
    }

    pub fn required(&self, key: &str) -> Result<String> {
        self.string(key)?.ok_or_else(|| self.error(key, format!("`{key}` is missing")))
    }

    pub fn switch(&self, key: &str) -> Result<bool> {
        Ok(self.get(key, "`true` or `false`", Item::as_bool)?.unwrap_or(false))
    }

    pub fn strings(&self, key: &str) -> Result<Vec<String>> {
        let read = |item: &Item| item.as_array()?.iter().map(|value| value.as_str().map(str::to_owned)).collect();
        Ok(self.get(key, "an array of strings", read)?.unwrap_or_default())
    }

    pub fn table(&self, key: &str) -> Result<Option<Self>> {
        self.get(key, "a table", |item| Some(Self::new(self.text, item.as_table_like()?, item.span())))
    }

    pub fn tables(&self, key: &str) -> Result<Vec<Self>> {
        let read = |item: &'a Item| {
            Some(item.as_array_of_tables()?.iter().map(|table| Self::new(self.text, table, table.span())).collect())
        };
        Ok(self.get(key, &format!("written `[[{key}]]`"), read)?.unwrap_or_default())
    }
}
